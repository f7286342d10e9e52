// One item in scratch, cut into slabs. Each thread has whole slabs, which stay in its cache from step to step.
#pragma once

#include "simd/group.hh"
#include "simd/slab.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// The rows of `a` from `first` on.
BATCHLAS_INLINE AnyMatrix rows_from(const AnyMatrix& a, int64_t first) {
  return a.block(first, 0, a.rows - first, a.cols);
}

template <class T>
class Slabs {
 public:
  using V = typename Slab<T>::V;
  static constexpr int64_t width = Slab<T>::width;

  static int64_t count_for(int64_t cols) { return (cols + width - 1) / width; }
  static int64_t bytes_for(int64_t rows) { return rows * slab_vectors * vector_bytes; }
  /// A rough guess at the time of a product of a slab's `rows` with a square block.
  static int64_t cycles_for(int64_t rows) { return rows * width * slab_vectors * parts<T>; }
  /// The columns of `a` that belong in a slab.
  static AnyMatrix part_of(const AnyMatrix& a, int64_t slab) {
    return a.block(0, slab * width, a.rows, min(width, a.cols - slab * width));
  }

  Slabs(void* scratch, const AnyMatrix& like, Lookahead& ahead)
      : data_(static_cast<V*>(scratch)), rows_(like.rows), cols_(like.cols), ahead_(ahead) {}

  int64_t count() const { return count_for(cols_); }
  Slab<T> operator[](int64_t slab) const {
    return {data_ + slab * slab_vectors * rows_, Slab<T>::vectors_for(min(width, cols_ - slab * width))};
  }
  /// Any thread may report to it, as it does nothing if several share the item.
  Lookahead& ahead() const { return ahead_; }

  /// Calls `body(slab)` for the slabs from `first` on. They are dealt to the threads in turn, the same way each time.
  void for_each(int64_t first, int64_t cycles, const auto& body) const {
    if (first >= count()) return;
    const int64_t threads = min<int64_t>(thread_count(), count());
    const int64_t rounds = (count() + threads - 1) / threads;
    for_each_range({threads * rounds, cycles, 0}, [&](int64_t begin, int64_t end, void* /*scratch*/) {
      for (int64_t step = begin; step < end; ++step) {
        const int64_t slab = step % rounds * threads + step / rounds;
        if (slab >= first && slab < count()) body(slab);
      }
    });
  }

  /// `factor(k)` is for each slab that meets the diagonal, and `update(k, j)` applies that to slab j. One thread works
  /// left-looking. Several work right-looking and one step ahead: the thread that updates the next slab also factorises
  /// it, while the others update the rest. Each slab has the same steps either way.
  void factorise(const auto& load, const auto& factor, const auto& update, const auto& store) const {
    const int64_t steps = count_for(min(rows_, cols_));
    if (steps == 0) return;
    const auto advance = [&](int64_t k, int64_t j) __attribute__((noinline)) {
      k < 0 ? load(j) : update(k, j);
      if (j == k + 1 && j < steps) factor(j);
    };
    if (thread_count() == 1) {
      for (int64_t j = 0; j < count(); ++j) {
        for (int64_t k = -1; k < min(j, steps); ++k) advance(k, j);
      }
    } else {
      for (int64_t k = -1; k < steps; ++k)
        for_each(k + 1, cycles_for(rows_ - k * width), [&](int64_t j) { advance(k, j); });
    }
    for_each(0, cycles_for(rows_), store);
  }

  /// Calls `body(item, slabs, spare)` for each item of `a`, with `spare_bytes` of further scratch. An item takes at
  /// least so many `products` of entries, during which the next ones of `a` and `other` are prefetched.
  static void for_each_item(const AnyMatrix& a, const AnyMatrix& other, int64_t products, int64_t spare_bytes,
                            const auto& body) {
    const int64_t bytes = bytes_for(a.rows) * count_for(a.cols);
    const int64_t cycles = products * parts<T> / Slab<T>::lanes + bytes / 2;
    const Loop loop{a.batch, cycles, static_cast<std::size_t>(bytes + spare_bytes)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      Lookahead ahead(1, Slab<T>::work_for(products));
      if (thread_count() == 1 && !a.ragged()) ahead.add(a).add(other);
      for (int64_t item = begin; item < end; ++item) {
        ahead.start(item);
        body(item, Slabs(scratch, a.active(item), ahead), static_cast<V*>(scratch) + bytes / vector_bytes);
      }
    });
  }

 private:
  V* data_;
  int64_t rows_;
  int64_t cols_;
  Lookahead& ahead_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
