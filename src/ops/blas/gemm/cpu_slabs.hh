// What the kernels named `slabs` share. They cut a large item into slabs of a few columns, and give each thread whole
// slabs, which stay in its cache from step to step. Their arithmetic is that of the other CPU kernels, on one slab.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/blas/trsm/call.hh"
#include "passes/move_lines.hh"
#include "simd/group.hh"

namespace batchlas::simd::BATCHLAS_ISA {

inline constexpr Isa this_isa = Isa::BATCHLAS_ISA;

BATCHLAS_INLINE void move(const passes::Move& pass) {
  if (!pass.to.empty()) passes::move_lines<this_isa>(pass);
}
BATCHLAS_INLINE void multiply(const ops::Product& call) {
  if (!call.out.empty()) ops::product_blocked<this_isa>(call, {});
}
BATCHLAS_INLINE void solve(const ops::Trsm& call) { ops::trsm_vectors<this_isa>(call, {}); }

/// Its stride is 0, so that no kernel prefetches what follows it, which is another thread's.
BATCHLAS_INLINE AnyMatrix row_major(void* data, DType dtype, int64_t rows, int64_t cols) {
  return AnyMatrix{data, dtype, cols, rows, 1, 1, cols, 0}.transposed();
}
/// The rows of `a` from `first` on.
BATCHLAS_INLINE AnyMatrix rows_from(const AnyMatrix& a, int64_t first) {
  return a.block(first, 0, a.rows - first, a.cols);
}

/// One item in scratch, where each slab is row-major and contiguous.
template <class T>
class Slabs {
 public:
  /// A row is as long as the product's tallest micro-kernel.
  static constexpr int64_t width = sizeof(T) == 4 ? 64 : 32;

  static int64_t count_for(int64_t cols) { return (cols + width - 1) / width; }
  /// A rough guess at the time of a product of a slab's `rows` with a square block.
  static int64_t cycles_for(int64_t rows) { return rows * width * width * parts<T> * sizeof(T) / vector_bytes; }
  /// The columns of `a` that belong in a slab.
  static AnyMatrix part_of(const AnyMatrix& a, int64_t slab) {
    return a.block(0, slab * width, a.rows, min(width, a.cols - slab * width));
  }

  Slabs(void* scratch, const AnyMatrix& like) : data_(static_cast<T*>(scratch)), like_(like) {}

  int64_t count() const { return count_for(like_.cols); }
  AnyMatrix operator[](int64_t slab) const {
    return row_major(data_ + slab * width * like_.rows, like_.dtype, like_.rows, part_of(like_, slab).cols);
  }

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

  /// A right-looking factorisation that looks one step ahead: the thread that updates the next slab also factorises it,
  /// while the others update the rest. `factor(k)` is for each slab that meets the diagonal, and `update(k, j)` applies
  /// that to slab j.
  void factorise(const auto& load, const auto& factor, const auto& update, const auto& store) const {
    const int64_t steps = count_for(min(like_.rows, like_.cols));
    if (steps == 0) return;
    for (int64_t k = -1; k < steps; ++k) {
      for_each(k + 1, cycles_for(like_.rows - k * width), [&](int64_t j) {
        k < 0 ? load(j) : update(k, j);
        if (j == k + 1 && j < steps) factor(j);
      });
    }
    for_each(0, cycles_for(like_.rows), store);
  }

  /// Calls `body(item, slabs, spare)` for each item of `a`, with `spare` scratch of `extra` entries.
  static void for_each_item(const AnyMatrix& a, int64_t extra, const auto& body) {
    const int64_t entries = a.rows * a.cols;
    const Loop loop{a.batch, cycles_for(a.rows) * count_for(a.cols) * count_for(a.cols), (entries + extra) * sizeof(T)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      for (int64_t item = begin; item < end; ++item)
        body(item, Slabs(scratch, a.active(item)), static_cast<T*>(scratch) + entries);
    });
  }

 private:
  T* data_;
  AnyMatrix like_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
