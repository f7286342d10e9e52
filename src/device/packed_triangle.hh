// A lower triangle in shared memory, by rows, of which each thread of the item has two.
#pragma once

#include "batchlas/gpu/shared_base.hh"
#include "device/item_threads.hh"

namespace batchlas::device {

/// Each eight rows have the same length, which is an odd number of chunks, so that their threads use different banks.
/// A row can be read and written up to a whole quad.
template <class T>
struct PackedTriangle {
  T* data;

  /// Row i has (i | 7) + 1 entries and a chunk.
  BATCHLAS_INLINE static constexpr int bytes_before(int row) {
    const int eights = row >> 3;
    return 8 * int{sizeof(T)} * ((eights + 1) * (row - 4 * eights)) + 16 * row;
  }
  static constexpr int entries(int order) { return bytes_before(order) / int{sizeof(T)}; }

  BATCHLAS_DEVICE T* line(int row) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(data) + bytes_before(row));
  }
  BATCHLAS_DEVICE T& operator()(int row, int col) const { return line(row)[col]; }
};

template <class T>
BATCHLAS_DEVICE Quad<T>& quad_at(T* entries) {
  return *reinterpret_cast<Quad<T>*>(entries);
}

/// The rows are dealt from the last one up, so the second of each thread's is the first to be finished.
template <class T>
struct TriangleRows : PackedTriangle<T> {
  static constexpr int count = 2;

  int rows[count];  ///< Negative for one that the item lacks.
  T* lines[count];
  int tops[count];  ///< No thread of this warp has a later one of the item's rows in the same place.

  static int threads_for(int order) { return (order + count - 1) / count; }

  template <class Group>
  BATCHLAS_DEVICE TriangleRows(const Group& group, T* data, int n) : PackedTriangle<T>{gpu::as_shared_base(data)} {
    const int end = group.size() < 4 ? n : (n + 7) & -8;
    BATCHLAS_UNROLL
    for (int r = 0; r < count; ++r) {
      const int row = end - 1 - r * group.size() - group.lane();
      rows[r] = row < n ? row : -1;
      lines[r] = gpu::as_shared_base(this->line(max(rows[r], 0)));
      tops[r] = min(row + (group.lane() & 31), n - 1);
    }
  }

  /// Where the entry of this thread's row r in column `col` is, or else its mirror image. A row that the item lacks
  /// counts as row 0.
  BATCHLAS_DEVICE T* either(int r, int col, T* line_of_col) const {
    return (rows[r] >= col ? lines[r] : line_of_col) + min(max(rows[r], 0), col);
  }
  BATCHLAS_DEVICE T* base_of(int row) const { return gpu::as_shared_base(this->line(row)); }

  /// Exchanges rows and columns k and p, from column `first` on, unless p is at most k.
  BATCHLAS_DEVICE void exchange(int k, int p, int first, bool hermitian) const {
    if (p <= k) return;
    T* const upper = base_of(k);
    T* const lower = base_of(p);
    BATCHLAS_UNROLL
    for (int r = 0; r < count; ++r) {
      const int t = rows[r];
      T* const x = either(r, k, upper);
      const int col = gpu::select(is_complex_v<T> && t == p, k, gpu::select(t == k, p, min(t, p)));
      T* const y = (t > p ? lines[r] : lower) + col;
      if ((t < first) | (t == p && !is_complex_v<T>)) continue;
      const bool crosses = hermitian && t > k && t <= p;
      const T old = *x;
      *x = conj_if(crosses, *y);
      *y = conj_if(crosses, old);
    }
  }
};

}  // namespace batchlas::device
