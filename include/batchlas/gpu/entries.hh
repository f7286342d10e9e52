// Single entries of a batch in global or host memory, and a walk that takes them down the columns of each item in turn.
#pragma once

#include "batchlas/gpu/complex.hh"

namespace batchlas::gpu {

/// `load` and `store` access the real and imaginary parts separately, because a complex operand may be aligned only as
/// its real type.
template <class T>
BATCHLAS_INLINE T load(const T* entry) {
  const auto* parts = reinterpret_cast<const RealOf<T>*>(entry);
  return make<T>(parts[0], parts[is_complex_v<T> ? 1 : 0]);
}

template <class T>
BATCHLAS_INLINE void store(T* entry, T value) {
  auto* parts = reinterpret_cast<RealOf<T>*>(entry);
  parts[0] = real(value);
  if constexpr (is_complex_v<T>) parts[1] = imag(value);
}

struct Place {
  int64_t row;
  int64_t col;
  int64_t item;
};

template <class T>
BATCHLAS_INLINE T* address(const AnyMatrix& matrix, Place place) {
  return matrix.item<T>(place.item) + place.row * matrix.inc + place.col * matrix.ld;
}

BATCHLAS_INLINE int64_t entries(const AnyMatrix& matrix) { return matrix.rows * matrix.cols * matrix.batch; }

/// The place of the entry that comes `index`-th.
BATCHLAS_INLINE Place place_in(const AnyMatrix& matrix, int64_t index) {
  const int64_t column = index / matrix.rows;
  const int64_t item = column / matrix.cols;
  return {index - column * matrix.rows, column - item * matrix.cols, item};
}

/// The place of index x + y, from those of x and y.
BATCHLAS_INLINE Place advanced(const AnyMatrix& matrix, Place from, Place step) {
  Place to{from.row + step.row, from.col + step.col, from.item + step.item};
  if (to.row >= matrix.rows) to = {to.row - matrix.rows, to.col + 1, to.item};
  if (to.col >= matrix.cols) to = {to.row, to.col - matrix.cols, to.item + 1};
  return to;
}

BATCHLAS_INLINE bool columns_adjoin(const AnyMatrix& x) { return x.cols == 1 || x.ld == x.rows * x.inc; }

/// For a batch whose columns adjoin in memory: a view as a single item, each of whose columns is a whole item of `x`.
BATCHLAS_INLINE AnyMatrix joined(const AnyMatrix& x) {
  return {x.data, x.dtype, x.rows * x.cols, x.batch, 1, x.inc, x.stride, 0};
}

}  // namespace batchlas::gpu
