// A rectangle in shared memory, laid out as a `StripMatrix`. Its padding is zero, and any number of warps copy it.
#pragma once

#include "batchlas/gpu/shared_base.hh"
#include "device/strip_matrix.hh"

namespace batchlas::ops::blocked_lu {

using namespace device;

inline constexpr int side = block_side;

/// Of a size that is not negative.
BATCHLAS_INLINE int strips_of(int size) { return (size + side - 1) >> 3; }

template <class T>
using Row = StripRow<T>;

template <class T>
class Strip {
 public:
  Strip() = default;
  BATCHLAS_DEVICE explicit Strip(T* data) : data_(data) {}

  /// Entry `col` of a row is also at `place(row) ^ col`.
  BATCHLAS_DEVICE static int place(int row, int col = 0) { return StripMatrix<T>::offset(row, col); }
  BATCHLAS_DEVICE T* data() const { return data_; }
  BATCHLAS_DEVICE T& operator()(int row, int col) const { return data_[place(row, col)]; }
  /// `row` is a multiple of 8.
  BATCHLAS_DEVICE Strip from(int row) const { return Strip(data_ + row * side); }
  BATCHLAS_DEVICE Strip pinned() const { return Strip(gpu::as_shared_base(data_)); }

  BATCHLAS_DEVICE Row<T> row(int index) const { return StripMatrix<T>::row_of(data_, index); }
  BATCHLAS_DEVICE void set_row(int index, const Row<T>& values) const { StripMatrix<T>::put_row(data_, index, values); }
  BATCHLAS_DEVICE Pair<T> pair(int at) const { return StripMatrix<T>::pair(data_, at); }
  BATCHLAS_DEVICE void set_pair(int at, const Pair<T>& values) const { StripMatrix<T>::put_pair(data_, at, values); }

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

  /// Starts to fill `height` rows, a multiple of 8, of `strips` strips, with zeros beyond the window.
  BATCHLAS_DEVICE void start_load(gpu::Block block, const Window<T>& from, int height, int strips) const {
    from.lies_by_rows() ? start_load<true>(block, from, strips * side, height)
                        : start_load<false>(block, from, height, strips * side);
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

  template <bool Across>
  BATCHLAS_DEVICE void start_load(gpu::Block block, const Window<T>& from, int count, int length) const {
    using R = RealOf<T>;
    constexpr int run = 4 * side;
    const Lines lines(from, Across);
    each_piece(block, count, length, run, [&](int line, int first) {
      T* entry = lines.address(line, first);
      BATCHLAS_ROLLED
      for (int at = first; at < min(first + run, length); at += side) {
        const Strip<T> part = (Across ? strip(line >> 3).from(at) : strip(at >> 3).from(line & -side)).pinned();
        const auto local = [&](int e) { return Across ? &part(e, line & 7) : &part(line & 7, e); };
        const int present = line < lines.count ? lines.length - at : 0;
        if (present < side) {
          BATCHLAS_UNROLL
          for (int e = 0; e < side; ++e) {
            if (e >= present) *local(e) = T{};
          }
        }
        each_entry(entry, lines.step, present, [&](int e, T* global) {
          BATCHLAS_UNROLL
          for (int i = 0; i < (is_complex_v<T> ? 2 : 1); ++i)
            block.start_copy<sizeof(R)>(reinterpret_cast<R*>(local(e)) + i, reinterpret_cast<R*>(global) + i);
        });
      }
    });
  }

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
