// A matrix in shared memory, and the pieces of it that a thread holds in registers.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/groups.hh"

namespace batchlas::device {

/// Consecutive elements of a column that move in 16-byte accesses.
template <class T, int Size>
struct alignas(16) Run {
  static constexpr int size = Size;
  T elements[Size];

  BATCHLAS_DEVICE T& operator[](int index) { return elements[index]; }
  BATCHLAS_DEVICE const T& operator[](int index) const { return elements[index]; }
};

/// The elements that one 16-byte access moves.
template <class T>
using Chunk = Run<T, 16 / sizeof(T)>;

/// Algorithms step through a matrix by this many columns, and a thread alone takes orders up to it.
inline constexpr int quad = 4;
template <class T>
using Quad = Run<T, quad>;

/// The largest order of the kernels that keep a whole item in shared memory.
inline constexpr int on_chip_order = 64;

/// The bytes by which a prefetch runs ahead: a little more than the memory delivers within its latency.
inline constexpr int prefetch_distance = 4 << 20;

BATCHLAS_INLINE constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }

/// The leading dimension in shared memory. It is an odd number of chunks, so that reading along a row causes no bank
/// conflict.
template <class T>
BATCHLAS_INLINE constexpr int local_ld(int rows) {
  const int chunks = round_up(rows, quad) / Chunk<T>::size;
  return (rows > quad ? chunks | 1 : chunks) * Chunk<T>::size;
}

/// Column-major, with every column aligned to 16 bytes. Algorithms read and write the padding up to whole quads, but
/// nothing in it reaches a result.
template <class T>
struct LocalMatrix {
  T* data;
  int ld;

  BATCHLAS_DEVICE T& operator()(int row, int col) const { return data[row + col * ld]; }
  BATCHLAS_DEVICE T& operator[](int row) const { return data[row]; }
  BATCHLAS_DEVICE LocalMatrix column(int col) const { return {data + col * ld, ld}; }

  BATCHLAS_DEVICE Chunk<T>& chunk_at(int row, int col = 0) const {
    return reinterpret_cast<Chunk<T>&>((*this)(row, col));
  }
  BATCHLAS_DEVICE Quad<T>& quad_at(int row, int col = 0) const { return reinterpret_cast<Quad<T>&>((*this)(row, col)); }
};

/// Four columns of a `Run` each.
template <class T, class Column = Quad<T>>
struct Tile {
  Column columns[quad];

  BATCHLAS_DEVICE Tile(LocalMatrix<T> from, int row, int col) {
    BATCHLAS_UNROLL
    for (int j = 0; j < quad; ++j) columns[j] = reinterpret_cast<const Column&>(from(row, col + j));
  }

  BATCHLAS_DEVICE void store(LocalMatrix<T> to, int row, int col) const {
    BATCHLAS_UNROLL
    for (int j = 0; j < quad; ++j) reinterpret_cast<Column&>(to(row, col + j)) = columns[j];
  }

  BATCHLAS_DEVICE T& operator()(int row, int col) { return columns[col][row]; }
  BATCHLAS_DEVICE T operator()(int row, int col) const { return columns[col][row]; }
};

template <class T>
BATCHLAS_DEVICE T not_a_number() {
  return make<T>(Constants<RealOf<T>>::nan, Constants<RealOf<T>>::nan);
}

/// Tells the compiler that an item that has a single thread is of order 4 at most.
template <class Group>
BATCHLAS_DEVICE int bounded(int order) {
  return __is_same(Group, gpu::Alone) ? min(order, int{quad}) : order;
}

}  // namespace batchlas::device
