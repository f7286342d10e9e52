// Householder reflectors on tiles.
#pragma once

#include "simd/group.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// `Count` reflectors I − tau v vᴴ, whose vectors lie as QR leaves them: below a diagonal that stands for ones. They
/// take two passes over a matrix in all. This is the compact WY form, with a substitution for its triangular factor.
template <class P, int Count>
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

  /// Multiplies `cols` columns by each in turn.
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
    weights.for_each([&](int k, int e) {
      BATCHLAS_STRAIGHT
      for (int l = 0; l < k; ++l)
        weights.at[k][e] = subtract_product(weights.at[k][e], gram_.at[k][l], weights.at[l][e]);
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

}  // namespace batchlas::simd::BATCHLAS_ISA
