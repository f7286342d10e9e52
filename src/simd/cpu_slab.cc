#include "simd/column_blocks.hh"
#include "simd/packing.hh"
#include "simd/slab.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// A product of `Rows` rows of weights with `Vectors` vectors of each row of a slab.
template <class T, int Rows, int Vectors>
class RowSums {
 public:
  using R = RealOf<T>;
  using V = Vector<R>;

  BATCHLAS_INLINE RowSums(const Weights<T>& a, const Slab<T>& b, int depth) : turn_(a.conjugate ? -1 : 1) {
    const R* weights = a.data;
    const V* row = b.data;
    _Pragma("GCC unroll 1") for (int k = 0; k < depth; ++k, weights += a.ld, row += b.step) {
      V entries[Vectors];
      BATCHLAS_STRAIGHT
      for (int v = 0; v < Vectors; ++v) entries[v] = row[v];
      BATCHLAS_STRAIGHT
      for (int i = 0; i < Rows * parts<T>; ++i) {
        const R weight = weights[i / parts<T> * a.inc + i % parts<T>];
        BATCHLAS_STRAIGHT
        for (int v = 0; v < Vectors; ++v) sums_[i][v] += entries[v] * weight;
      }
    }
  }

  BATCHLAS_INLINE V operator()(int row, int vector) const {
    if constexpr (is_complex_v<T>) {
      const V by_imag = sums_[2 * row + 1][vector];
      return sums_[2 * row][vector] + shuffle<SwapParts>(by_imag, by_imag) * repeated<V>(-turn_, turn_);
    } else {
      return sums_[row][vector];
    }
  }

 private:
  R turn_;
  V sums_[Rows * parts<T>][Vectors] = {};  ///< A complex row has one for each part of the weights.
};

constexpr int most_vectors = vector_registers == 32 ? 4 : 2;
template <class T>
constexpr int most_rows = 6 / parts<T>;

/// Covers the vectors of a row with calls `function(Constant<count>, first)`.
BATCHLAS_INLINE void across_row(int vectors, const auto& function) {
  int first = 0;
  _Pragma("GCC unroll 1") for (; vectors - first >= most_vectors; first += most_vectors)
      function(Constant<most_vectors>{}, first);
  for_constants<most_vectors - 1>([&]<int Last>(Constant<Last>) {
    if (vectors - first == Last + 1) function(Constant<Last + 1>{}, first);
  });
}

template <int Rows, int Vectors, class T>
BATCHLAS_INLINE void add_block(const Slab<T>& c, RealOf<T> sign, const Weights<T>& a, const Slab<T>& b, int depth) {
  const RowSums<T, Rows, Vectors> sums(a, b, depth);
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Rows; ++i) {
    BATCHLAS_STRAIGHT
    for (int v = 0; v < Vectors; ++v) c(i, v) += sums(i, v) * sign;
  }
}

template <int Vectors, class T>
[[gnu::noinline, gnu::flatten]] void add_rows(const Slab<T> c, int top, int bottom, RealOf<T> sign, const Weights<T> a,
                                              const Slab<T> b, int depth, Part part, Lookahead& ahead) {
  for_halving_blocks<most_rows<T>>(top, bottom, [&]<int Rows>(Constant<Rows>, int i) {
    const int begin = part == Part::Upper ? min(i, depth) : 0;
    const int end = part == Part::Lower ? min(i + Rows, depth) : depth;
    ahead.advance(c.work_for(Rows * Vectors * c.lanes * (end - begin)));
    add_block<Rows, Vectors>(c.from(i), sign, a.from(i, begin), b.from(begin), end - begin);
  });
}

/// Solves for the rows from `top` on, once those above them are solved.
template <class T, int Rows, int Vectors>
[[gnu::noinline]] void solve_rows(const Slab<T>& given, int first, int top, const Weights<T>& lower,
                                  const Divisor<T>* divisors) {
  const RowSums<T, Rows, Vectors> sums(lower.from(top, 0), given.part(first, first), top);
  const Slab<T> x = given.part(first, first).from(top);
  const Weights<T> corner = lower.from(top, top);
  typename Slab<T>::V rows[Rows][Vectors];
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Rows; ++i) {
    BATCHLAS_STRAIGHT
    for (int v = 0; v < Vectors; ++v) rows[i][v] = x(i, v) - sums(i, v);
  }
  BATCHLAS_STRAIGHT
  for (int k = 0; k < Rows; ++k) {
    if (divisors != nullptr) {
      const Divisor<T> divisor = divisors[top + k];
      BATCHLAS_STRAIGHT
      for (int v = 0; v < Vectors; ++v) rows[k][v] = scaled(rows[k][v] * divisor.scale, divisor.inverse);
    }
    BATCHLAS_STRAIGHT
    for (int i = k + 1; i < Rows; ++i) {
      const T weight = corner(i, k);
      BATCHLAS_STRAIGHT
      for (int v = 0; v < Vectors; ++v) rows[i][v] -= scaled(rows[k][v], weight);
    }
    BATCHLAS_STRAIGHT
    for (int v = 0; v < Vectors; ++v) x(k, v) = rows[k][v];
  }
}

}  // namespace

template <class T>
void Slab<T>::load(const AnyMatrix& from) const {
  if (from.cols % lanes != 0) part(vectors_for(from.cols) - 1, vectors_for(from.cols)).clear(from.rows);
  pack<T>(strided<T>(from.transposed()), strided<T>(shaped_as(from).transposed()), static_cast<int>(from.cols),
          static_cast<int>(from.rows), 1);
}

template <class T>
void Slab<T>::store(const AnyMatrix& to) const {
  const bool by_rows = to.inc != 1;
  const AnyMatrix target = by_rows ? to.transposed() : to;
  const AnyMatrix source = by_rows ? shaped_as(to).transposed() : shaped_as(to);
  (target.inc == 1 ? pack<T> : copy<T>)(strided<T>(source), strided<T>(target), static_cast<int>(target.rows),
                                        static_cast<int>(target.cols), 1);
}

template <class T>
void Slab<T>::add_product(int64_t rows, RealOf<T> sign, const Weights<T>& a, const Slab& b, int depth, Part part,
                          Lookahead& ahead) const {
  // A few rows of the weights stay in the L1 cache while the vectors of a row take their turns.
  const int64_t together = vectors > most_vectors ? 4 * most_rows<T> : rows;
  for (int64_t top = 0; top < rows; top += together) {
    across_row(vectors, [&]<int Vectors>(Constant<Vectors>, int first) {
      add_rows<Vectors>(this->part(first, first), static_cast<int>(top), static_cast<int>(min(top + together, rows)),
                        sign, a, b.part(first, first), depth, part, ahead);
    });
  }
}

template <class T>
[[gnu::flatten]] void Slab<T>::solve(int rows, const Weights<T>& lower, const Divisor<T>* divisors,
                                     Lookahead& ahead) const {
  for_halving_blocks<most_rows<T>>(0, rows, [&]<int Rows>(Constant<Rows>, int i) {
    ahead.advance(work_for(Rows * vectors * lanes * (i + Rows)));
    across_row(vectors, [&]<int Vectors>(Constant<Vectors>, int first) {
      solve_rows<T, Rows, Vectors>(*this, first, i, lower, divisors);
    });
  });
}

template struct Slab<float>;
template struct Slab<double>;
template struct Slab<Complex<float>>;
template struct Slab<Complex<double>>;

}  // namespace batchlas::simd::BATCHLAS_ISA
