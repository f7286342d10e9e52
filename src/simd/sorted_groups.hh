// A ragged batch for kernels that have an item in each lane. Items of like sizes share a group, and are padded with
// zeros to the largest of them. That suits a kernel in which the zeros stay zero and change no other entry.
#pragma once

#include "batchlas/gpu/entries.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Some items of a ragged batch, and uniform copies of their operands.
template <class P>
class SortedGroup {
 public:
  BATCHLAS_INLINE SortedGroup(P* scratch, Lookahead& ahead) : free_(scratch), ahead_(ahead) {}

  BATCHLAS_INLINE void add(const AnyMatrix& a, int64_t item) {
    items_[count_++] = item;
    rows_ = max(rows_, a.rows_of(item));
    cols_ = max(cols_, a.cols_of(item));
  }

  BATCHLAS_INLINE int count() const { return count_; }
  BATCHLAS_INLINE int64_t item(int lane) const { return items_[min(lane, count_ - 1)]; }
  /// The most of any item, and at least 1.
  BATCHLAS_INLINE int64_t rows() const { return rows_; }
  BATCHLAS_INLINE int64_t cols() const { return cols_; }
  /// The place of the items in the copies.
  BATCHLAS_INLINE Group group() const { return {0, count_, ahead_}; }
  /// What the copies have left of the scratch. Each takes a pack for each entry of an item.
  BATCHLAS_INLINE P* scratch() const { return free_; }
  BATCHLAS_INLINE int32_t* info() { return info_; }

  /// Room for a copy of `like`, if that is given. Its items lie the same way.
  BATCHLAS_INLINE AnyMatrix room(const AnyMatrix& like, int64_t rows, int64_t cols) {
    if (!like.given()) return {};
    P* const memory = free_;
    free_ += rows * cols;
    return like.lies_by_rows() ? AnyMatrix::packed(memory, like.dtype, cols, rows, count_).transposed()
                               : AnyMatrix::packed(memory, like.dtype, rows, cols, count_);
  }

  BATCHLAS_INLINE AnyMatrix padded_copy(const AnyMatrix& a) {
    const AnyMatrix copy = room(a, rows_, cols_);
    __builtin_memset(copy.data, 0, count_ * copy.stride * sizeof(ScalarOf<P>));
    for (int lane = 0; lane < count_; ++lane) copy_item<ScalarOf<P>>(a.active(items_[lane]), copy.items(lane, 1));
    return copy;
  }

  /// Writes the leading `rows` x `cols` of a lane's result to its item of `to`, if that is given.
  template <class T>
  BATCHLAS_INLINE void deliver(const AnyMatrix& from, int lane, int64_t rows, int64_t cols, const AnyMatrix& to) const {
    if (to.given()) copy_item<T>(from.items(lane, 1).block(0, 0, rows, cols), to.items(items_[lane], 1));
  }

  BATCHLAS_INLINE void deliver_info(int32_t* to) const {
    for (int lane = 0; to != nullptr && lane < count_; ++lane) to[items_[lane]] = info_[lane];
  }

 private:
  template <class T>
  [[gnu::noinline]] static void copy_item(AnyMatrix from, AnyMatrix to) {
    if (from.lies_by_rows()) {
      from = from.transposed();
      to = to.transposed();
    }
    for (int64_t j = 0; j < from.cols; ++j) {
      const T* const source = from.item<T>(0) + j * from.ld;
      T* const target = to.item<T>(0) + j * to.ld;
      for (int64_t i = 0; i < from.rows; ++i) gpu::store(target + i * to.inc, gpu::load(source + i * from.inc));
    }
  }

  P* free_;
  Lookahead& ahead_;
  int64_t items_[width_of<P>]{};
  int32_t info_[width_of<P>]{};
  int count_ = 0;
  int64_t rows_ = 1;
  int64_t cols_ = 1;
};

/// A run of items, sorted by rows plus columns with the largest first. The wide ones come after the others.
class SortedWindow {
 public:
  static constexpr int length = 1024;

  BATCHLAS_INLINE SortedWindow(const AnyMatrix& a, int64_t first)
      : first_(first), count_(static_cast<int>(min<int64_t>(length, a.batch - first))) {
    uint16_t bins[length];
    uint16_t starts[2 * levels + 1] = {};
    for (int k = 0; k < count_; ++k) {
      const int64_t rows = a.rows_of(first + k);
      const int64_t cols = a.cols_of(first + k);
      const int64_t level = (rows + cols) * (levels - 1) / max<int64_t>(a.rows + a.cols, 1);
      bins[k] = static_cast<uint16_t>((rows < cols ? 2 : 1) * levels - 1 - level);
      ++starts[bins[k] + 1];
    }
    for (int bin = 0; bin < 2 * levels; ++bin) starts[bin + 1] += starts[bin];
    for (int k = 0; k < count_; ++k) places_[starts[bins[k]]++] = static_cast<uint16_t>(k);
  }

  BATCHLAS_INLINE int count() const { return count_; }
  BATCHLAS_INLINE int64_t item(int rank) const { return first_ + places_[rank]; }

 private:
  static constexpr int levels = 256;

  int64_t first_;
  int count_;
  uint16_t places_[length];
};

/// Calls `body(group)` over the batch, with `packs` of scratch. Items share a group only if `kind(item)` is the same
/// for them. A group of the largest items takes roughly `cycles`.
template <class P, class Kind, class Body>
void for_each_sorted_group(const AnyMatrix& a, int64_t cycles, int64_t packs, const Kind& kind, const Body& body) {
  constexpr int width = width_of<P>;
  constexpr int steps_in_window = SortedWindow::length / width;
  const Loop loop{(a.batch + width - 1) / width, cycles * parts<P> * parts<P>, packs * sizeof(P)};
  for_each_range(loop, [&](int64_t step, int64_t end, void* scratch) {
    Lookahead ahead(0, 0);
    while (step < end) {
      const SortedWindow window(a, step / steps_in_window * SortedWindow::length);
      do {
        int rank = static_cast<int>(step % steps_in_window) * width;
        for (const int last = min(rank + width, window.count()); rank < last;) {
          SortedGroup<P> group(static_cast<P*>(scratch), ahead);
          do group.add(a, window.item(rank++));
          while (rank < last && kind(window.item(rank)) == kind(group.item(0)));
          body(group);
        }
      } while (++step < end && step % steps_in_window != 0);
    }
  });
}

}  // namespace batchlas::simd::BATCHLAS_ISA
