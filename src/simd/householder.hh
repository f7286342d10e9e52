// Householder reflectors on tiles.
#pragma once

#include "simd/group.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// `Count` reflectors I − tau v vᴴ, whose vectors lie as QR leaves them: below a diagonal that stands for ones. They
/// take two passes over a matrix in all. This is the compact WY form, with a substitution for its triangular factor.
template <class P, int Count, bool Backwards = false>
class Reflectors {
 public:
  BATCHLAS_INLINE Reflectors(Tile<P> v, const P* taus, int rows) : v_(v), taus_(taus), rows_(rows), gram_(v) {
    if constexpr (Count > 1) {
      for_rows([&]<int Below>(Constant<Below>, int row) {
        Block<P, Count, Count>::for_each([&](int k, int l) {
          if (l < k && k < Below) gram_.at[k][l] = add_product(gram_.at[k][l], conj(v(row, k)), v(row, l));
        });
      });
    }
  }

  /// Multiplies `cols` columns by each in turn, from the first, or `Backwards` from the last.
  BATCHLAS_INLINE void apply(Tile<P> c, int cols) const {
    for_blocks<block_side<P>>(0, cols, [&]<int Cols>(Constant<Cols>, int j) { apply_to<Cols>(c.from(0, j)); });
  }

 private:
  /// Calls `visit(Constant<vectors whose diagonal lies above the row>, row)`.
  template <class Visit>
  BATCHLAS_INLINE void for_rows(const Visit& visit) const {
    for_constants<Count>([&]<int Row>(Constant<Row> above) { visit(above, Row); });
    for (int row = Count; row < rows_; ++row) visit(Constant<Count>{}, row);
  }

  template <int Cols>
  BATCHLAS_INLINE void apply_to(Tile<P> c) const {
    Block<P, Count, Cols> weights(c);
    for_rows([&]<int Below>(Constant<Below>, int row) {
      weights.for_each([&](int k, int e) {
        if (k < Below) weights.at[k][e] = add_product(weights.at[k][e], conj(v_(row, k)), c(row, e));
      });
    });
    weights.for_each([&](int turn, int e) {
      const int k = Backwards ? Count - 1 - turn : turn;
      BATCHLAS_STRAIGHT
      for (int earlier = 0; earlier < turn; ++earlier) {
        const int l = Backwards ? Count - 1 - earlier : earlier;
        const P dot = Backwards ? conj(gram_.at[l][k]) : gram_.at[k][l];
        weights.at[k][e] = subtract_product(weights.at[k][e], dot, weights.at[l][e]);
      }
      weights.at[k][e] = taus_[k] * weights.at[k][e];
    });
    for_rows([&]<int Below>(Constant<Below>, int row) {
      Block<P, 1, Cols> line(c.from(row, 0));
      weights.for_each([&](int k, int e) {
        if (k < Below) line.at[0][e] = subtract_product(line.at[0][e], v_(row, k), weights.at[k][e]);
        if (k == Below) line.at[0][e] = line.at[0][e] - weights.at[k][e];
      });
      line.store(c.from(row, 0));
    });
  }

  Tile<P> v_;
  const P* taus_;
  int rows_;
  Block<P, Count, Count, Part::Lower> gram_;  ///< Vᴴ V, below its diagonal.
};

/// Multiplies `rows` x `cols` of `c` by I − tau v vᴴ. The first entry of the column `v` stands for 1.
template <class P>
BATCHLAS_INLINE void reflect(Tile<P> v, P tau, Tile<P> c, int rows, int cols) {
  Reflectors<P, 1>(v, &tau, rows).apply(c, cols);
}

/// Writes to `q` the first `cols` columns of the product of the `count` reflectors in `v`. That may be `q`, or start
/// one column before it. The reflectors come in blocks that are counted from the first, so that further ones with a tau
/// of 0 change no bit.
template <class P>
BATCHLAS_INLINE void form_product(Tile<P> v, const P* taus, int count, Tile<P> q, int rows, int cols) {
  constexpr int size = block_side<P>;
  const P one = make<P>(RealOf<P>(1));
  for (int first = (cols - 1) / size * size; first >= 0 && cols > 0; first -= size) {
    const int end = min(first + size, cols);
    P own[size] = {};
    for (int k = first; k < min(end, count); ++k) own[k - first] = taus[k];
    for (int k = max(first, count); k < end; ++k) {
      for (int i = k + 1; i < rows; ++i) q(i, k) = P{};
    }
    if (first < count && end < cols)
      Reflectors<P, size, true>(v.from(first, first), own, rows - first).apply(q.from(first, end), cols - end);
    for (int k = end - 1; k >= first; --k) {
      const P tau = own[k - first];
      for (int j = k + 1; j < end && k < count; ++j) reflect(v.from(k, k), tau, q.from(k, j), rows - k, 1);
      for (int i = k + 1; i < rows && k < count; ++i) q(i, k) = -(tau * v(i, k));
      for (int i = 0; i < k; ++i) q(i, k) = P{};
      q(k, k) = one - tau;
    }
  }
}

}  // namespace batchlas::simd::BATCHLAS_ISA
