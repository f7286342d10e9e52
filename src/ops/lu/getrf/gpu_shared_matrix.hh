// A matrix in shared memory, in row-major strips of eight columns. The 16-byte chunks of a row are permuted by the
// row's number, so that a row for each lane, a column for each lane and a block for the tensor cores are all free of
// bank conflicts.
#pragma once

#include "batchlas/gpu/shared_base.hh"
#include "device/tile_memory.hh"

namespace batchlas::ops::blocked_lu {

using namespace device;

inline constexpr int side = block_side;

/// Of a size that is not negative.
BATCHLAS_INLINE int strips_of(int size) { return (size + side - 1) >> 3; }

template <class T>
using Row = Run<T, side>;

template <class T>
class Strip {
 public:
  Strip() = default;
  BATCHLAS_DEVICE explicit Strip(T* data) : data_(data) {}

  /// Entry `col` of a row is at `place(row) ^ col`.
  BATCHLAS_DEVICE static int place(int row) { return row * side + (row & (side - Chunk<T>::size)); }
  BATCHLAS_DEVICE T& operator[](int at) const { return data_[at]; }
  BATCHLAS_DEVICE T& operator()(int row, int col) const { return data_[place(row, col)]; }
  /// In this form, a `row` that is a constant becomes the offset of an access.
  BATCHLAS_DEVICE static int place(int row, int col) { return row * side + ((row & (side - Chunk<T>::size)) ^ col); }
  BATCHLAS_DEVICE Strip pinned() const { return Strip(gpu::as_shared_base(data_)); }
  /// `row` is a multiple of 8.
  BATCHLAS_DEVICE Strip from(int row) const { return Strip(data_ + row * side); }

  BATCHLAS_DEVICE Row<T> row(int index) const {
    Row<T> values;
    BATCHLAS_UNROLL
    for (int col = 0; col < side; col += Chunk<T>::size) {
      const Chunk<T> chunk = reinterpret_cast<const Chunk<T>&>((*this)(index, col));
      BATCHLAS_UNROLL
      for (int e = 0; e < Chunk<T>::size; ++e) values[col + e] = chunk[e];
    }
    return values;
  }

  BATCHLAS_DEVICE void set_row(int index, const Row<T>& values) const {
    BATCHLAS_UNROLL
    for (int col = 0; col < side; col += Chunk<T>::size) {
      Chunk<T> chunk;
      BATCHLAS_UNROLL
      for (int e = 0; e < Chunk<T>::size; ++e) chunk[e] = values[col + e];
      reinterpret_cast<Chunk<T>&>((*this)(index, col)) = chunk;
    }
  }

  /// The entry at `at`, which is in an even column, and the next of its row.
  BATCHLAS_DEVICE Pair<T> pair(int at) const {
    if constexpr (Chunk<T>::size == 1) {
      return {{reinterpret_cast<const Chunk<T>&>(data_[at])[0], reinterpret_cast<const Chunk<T>&>(data_[at ^ 1])[0]}};
    } else {
      return reinterpret_cast<const Pair<T>&>(data_[at]);
    }
  }

  BATCHLAS_DEVICE void set_pair(int at, const Pair<T>& values) const {
    if constexpr (Chunk<T>::size == 1) {
      reinterpret_cast<Chunk<T>&>(data_[at]) = {{values.x[0]}};
      reinterpret_cast<Chunk<T>&>(data_[at ^ 1]) = {{values.x[1]}};
    } else {
      reinterpret_cast<Pair<T>&>(data_[at]) = values;
    }
  }

 private:
  T* data_;
};

/// The part of an item in global memory that is copied.
template <class T>
struct Window {
  Item<T> item;
  int rows;
  int cols;

  BATCHLAS_DEVICE bool lies_by_rows() const {
    return cols > 1 && (item.ld < 0 ? -item.ld : item.ld) < (item.inc < 0 ? -item.inc : item.inc);
  }
};

template <class T>
struct SharedMatrix {
  T* data;
  int stride;

  /// For `rows`, which is a multiple of 8.
  BATCHLAS_INLINE static int stride_for(int rows) { return (rows + 1) * side; }

  BATCHLAS_DEVICE Strip<T> strip(int index) const { return Strip<T>(data + index * stride); }
  BATCHLAS_DEVICE T& operator()(int row, int col) const { return strip(col >> 3)(row, col & 7); }
  /// `row` is a multiple of 8.
  BATCHLAS_DEVICE SharedMatrix from(int row, int strip) const { return {data + row * side + strip * stride, stride}; }

  /// Fills `height` rows, a multiple of 8, of `strips` strips, with zeros beyond the window.
  BATCHLAS_DEVICE void load(gpu::Block block, const Window<T>& from, int height, int strips,
                            bool conjugate = false) const {
    constexpr int together = sizeof(T) == 4 ? 4 : (sizeof(T) == 8 ? 3 : 2);
    const bool across = from.lies_by_rows();
    const Lines lines(from, across);
    const int length = across ? height : strips * side;
    each_piece(block, across ? strips * side : height, length, together * side, [&](int line, int first) {
      T* entry = lines.address(line, first);
      const int present = line < lines.count ? lines.length - first : 0;
      const Strip<T> column = strip(line >> 3).from(first).pinned();
      Row<T> values[together] = {};
      BATCHLAS_UNROLL
      for (int part = 0; part < together; ++part)
        each_entry(entry, lines.step, present - part * side,
                   [&](int e, const T* at) { values[part][e] = gpu::load(at); });
      BATCHLAS_UNROLL
      for (int part = 0; part < together; ++part) {
        if (first + part * side >= length) break;
        BATCHLAS_UNROLL
        for (int e = 0; e < side; ++e) values[part][e] = conj_if(conjugate, values[part][e]);
        if (across) {
          BATCHLAS_UNROLL
          for (int e = 0; e < side; ++e) column(part * side + e, line & 7) = values[part][e];
        } else {
          strip((first >> 3) + part).set_row(line, values[part]);
        }
      }
    });
  }

  BATCHLAS_DEVICE void store(gpu::Block block, const Window<T>& to) const {
    store_runs(block, to, [&](bool across, int line, int first) {
      if (!across) return strip(first >> 3).row(line);
      const Strip<T> column = strip(line >> 3).from(first).pinned();
      Row<T> values;
      BATCHLAS_UNROLL
      for (int e = 0; e < side; ++e) values[e] = column(e, line & 7);
      return values;
    });
  }

  /// Sets the window to `entry(row, col)`.
  template <class Entry>
  BATCHLAS_DEVICE static void store(gpu::Block block, const Window<T>& to, const Entry& entry) {
    store_runs(block, to, [&](bool across, int line, int first) {
      Row<T> values;
      BATCHLAS_UNROLL
      for (int e = 0; e < side; ++e) {
        if (across) values[e] = entry(min(first + e, to.rows - 1), line);
      }
      BATCHLAS_UNROLL
      for (int e = 0; e < side; ++e) {
        if (!across) values[e] = entry(line, min(first + e, to.cols - 1));
      }
      return values;
    });
  }

 private:
  /// The rows of a window, or its columns if it lies by rows. So neighbouring lanes take neighbouring entries.
  struct Lines {
    Item<T> item;
    int count;
    int length;
    int step;

    BATCHLAS_DEVICE Lines(const Window<T>& window, bool across)
        : item(across ? window.item.transposed() : window.item),
          count(across ? window.cols : window.rows),
          length(across ? window.rows : window.cols),
          step(item.ld) {}

    BATCHLAS_DEVICE T* address(int line, int at) const { return gpu::as_base(item.address(line, at)); }
  };

  /// Calls `visit(line, first)` for pieces of `run` entries of `count` lines, with a line in each lane.
  template <class Visit>
  BATCHLAS_DEVICE static void each_piece(gpu::Block block, int count, int length, int run, const Visit& visit) {
    const int padded = (count + 31) & -32;
    int line = block.thread();
    BATCHLAS_ROLLED
    for (int first = 0; first < length; first += run, line -= padded) {
      BATCHLAS_ROLLED
      for (; line < padded; line += block.threads()) {
        if (line < count) visit(line, first);
      }
    }
  }

  /// Calls `visit(e, entry)` for up to eight of the `present` entries of a line, and moves past them.
  template <class Visit>
  BATCHLAS_DEVICE static void each_entry(T*& entry, int step, int present, const Visit& visit) {
    if (present >= side) {
      BATCHLAS_UNROLL
      for (int e = 0; e < side; ++e, entry = gpu::as_base(entry + step)) visit(e, entry);
    } else if (present > 0) {
      BATCHLAS_UNROLL
      for (int e = 0; e + 1 < side; ++e, entry = gpu::as_base(entry + step)) {
        if (e < present) visit(e, entry);
      }
    }
  }

  template <class Fetch>
  BATCHLAS_DEVICE static void store_runs(gpu::Block block, const Window<T>& to, const Fetch& fetch) {
    constexpr int together = 2;
    const bool across = to.lies_by_rows();
    const Lines lines(to, across);
    each_piece(block, lines.count, lines.length, together * side, [&](int line, int first) {
      T* entry = lines.address(line, first);
      const int present = lines.length - first;
      BATCHLAS_UNROLL
      for (int at = 0; at < together * side; at += side) {
        if (at >= present) break;
        const Row<T> values = fetch(across, line, first + at);
        each_entry(entry, lines.step, present - at, [&](int e, T* place) { gpu::store(place, values[e]); });
      }
    });
  }
};

/// Asks the cache for an item that a block will soon start on.
template <class T>
BATCHLAS_DEVICE void prefetch_later_item(gpu::Block block, const AnyMatrix& a) {
  const auto bytes = static_cast<int>(a.rows * a.cols * sizeof(T));
  if (block.thread() != 0 || bytes == 0 || a.stride != a.rows * a.cols || a.inc < 0 || a.ld < 0) return;
  const int64_t item = block.index() + prefetch_distance / bytes;
  if (item + 1 < a.batch) block.prefetch(a.item<T>(item), bytes);
}

}  // namespace batchlas::ops::blocked_lu
