// The level-3 steps on a slab: a few columns of one item, stored by rows of 256 bytes. A few vectors of a few rows stay
// in registers, and the other factor is read by single numbers where it lies. Complex numbers have their parts in turn.
#pragma once

#include "simd/micro_kernel.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// The vectors in a row of a slab.
inline constexpr int slab_vectors = 256 / vector_bytes;

/// One matrix that is read by single numbers. Its steps count real numbers.
template <class T>
struct Weights {
  const RealOf<T>* data;
  int64_t inc;
  int64_t ld;
  bool conjugate = false;

  BATCHLAS_INLINE T operator()(int64_t row, int64_t col) const {
    return conj_if(conjugate, read<T>(data + row * inc + col * ld));
  }
  BATCHLAS_INLINE Weights from(int64_t row, int64_t col) const {
    return {data + row * inc + col * ld, inc, ld, conjugate};
  }
  BATCHLAS_INLINE Weights adjoint() const { return {data, ld, inc, !conjugate}; }
  /// With the rows and columns of a square in reverse order, which turns an upper triangle into a lower one.
  BATCHLAS_INLINE Weights reversed(int64_t n) const { return {from(n - 1, n - 1).data, -inc, -ld, conjugate}; }
};

/// A view of some vectors of each row.
template <class T>
struct Slab {
  using V = Vector<RealOf<T>>;
  /// The entries in a vector, and in a whole row.
  static constexpr int lanes = vector_bytes / sizeof(T);
  static constexpr int width = slab_vectors * lanes;

  V* data;
  int vectors;
  int64_t step = slab_vectors;

  BATCHLAS_INLINE static int vectors_for(int64_t cols) { return static_cast<int>((cols + lanes - 1) / lanes); }

  BATCHLAS_INLINE V& operator()(int64_t row, int vector) const { return data[row * step + vector]; }
  BATCHLAS_INLINE Slab from(int64_t row) const { return {&(*this)(row, 0), vectors, step}; }
  /// Vectors `begin` to `end` − 1 of each row.
  BATCHLAS_INLINE Slab part(int begin, int end) const { return {data + begin, end - begin, step}; }
  BATCHLAS_INLINE Slab upside_down(int64_t rows) const { return {&(*this)(rows - 1, 0), vectors, -step}; }
  BATCHLAS_INLINE Weights<T> weights(bool conjugate = false) const {
    return {reinterpret_cast<const RealOf<T>*>(data), step * vector_width<RealOf<T>>, parts<T>, conjugate};
  }
  /// As a matrix with the type and the shape of `like`.
  BATCHLAS_INLINE AnyMatrix shaped_as(const AnyMatrix& like) const {
    return AnyMatrix{data, like.dtype, like.cols, like.rows, 1, 1, step * lanes, 0}.transposed();
  }
  /// The column of each real number in a vector.
  BATCHLAS_INLINE static Pack<RealOf<T>> columns(int vector) {
    V numbers{};
    BATCHLAS_STRAIGHT
    for (int i = 0; i < length_of<V>; ++i) numbers[i] = static_cast<RealOf<T>>(i >> (parts<T> - 1));
    return V(numbers + static_cast<RealOf<T>>(vector * lanes));
  }

  /// Calls `visit(entries, row, vector)` for the first `rows` rows.
  BATCHLAS_INLINE void for_each(int64_t rows, const auto& visit) const {
    const Slab own = *this;
    for (int64_t row = 0; row < rows; ++row) {
      _Pragma("GCC unroll 1") for (int vector = 0; vector < own.vectors; ++vector) visit(own(row, vector), row, vector);
    }
  }
  BATCHLAS_INLINE void clear(int64_t rows) const {
    for (int vector = 0; vector < vectors; ++vector) {
      for (int64_t row = 0; row < rows; ++row) (*this)(row, vector) = V{};
    }
  }

  /// Copies one item to the first rows, and fills up the last vector with zeros.
  void load(const AnyMatrix& from) const;
  void store(const AnyMatrix& to) const;

  /// What the next two report to `ahead` for so many products of entries.
  BATCHLAS_INLINE static int64_t work_for(int64_t products) { return products / (8 * lanes); }

  /// Adds `sign` a b to the first `rows` rows, where `a` has `depth` columns. It skips most of the zeros that `part`
  /// promises, but they must be there.
  void add_product(int64_t rows, RealOf<T> sign, const Weights<T>& a, const Slab& b, int depth, Part part,
                   Lookahead& ahead) const;

  /// Solves for the first `rows` rows with a lower triangle, whose diagonal is `divisors`, or ones if that is null.
  void solve(int rows, const Weights<T>& lower, const Divisor<T>* divisors, Lookahead& ahead) const;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
