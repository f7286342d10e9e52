// A thread solves for a slab of right-hand sides from start to end, a block of unknowns at a time.
#include "ops/blas/gemm/cpu_slabs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

constexpr int64_t block_order = 64;

void solve_slab(const ops::Trsm& call, const AnyMatrix& a, const AnyMatrix& x) {
  const int64_t n = a.rows;
  for (int64_t done = 0; done < n; done += block_order) {
    const int64_t size = min(block_order, n - done);
    const int64_t first = call.upper ? n - done - size : done;
    const int64_t known = call.upper ? n - done : 0;
    ops::Trsm part = call;
    part.a = a.block(first, first, size, size);
    part.b = part.x = x.block(first, 0, size, x.cols);
    if (done > 0) {
      multiply({.a = a.block(first, known, size, done),
                .b = x.block(known, 0, done, x.cols),
                .c = part.x,
                .out = part.x,
                .alpha = {-1},
                .beta = call.alpha,
                .conjugate_a = call.conjugate});
      part.alpha = {1};
    }
    solve(part);
  }
}

template <class T>
void by_slabs(const ops::Trsm& call) {
  const int64_t n = call.order();
  const int64_t count = Slabs<T>::count_for(call.x.cols);
  const Loop loop{call.x.batch * count, Slabs<T>::cycles_for(n) * Slabs<T>::count_for(n) / 2,
                  n * Slabs<T>::width * sizeof(T)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t step = begin; step < end; ++step) {
      const auto own = [&](const AnyMatrix& x) { return Slabs<T>::part_of(x.active(step / count), step % count); };
      const AnyMatrix x = row_major(scratch, call.dtype(), n, own(call.x).cols);
      move({.from = own(call.b), .to = x});
      solve_slab(call, call.a.active(step / count), x);
      move({.from = x, .to = own(call.x)});
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::trsm_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Trsm& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
