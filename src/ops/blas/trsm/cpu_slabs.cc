// A thread solves for a slab of right-hand sides from start to end, a block of unknowns at a time.
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/blas/trsm/call.hh"
#include "simd/slabs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// So many rows of a slab stay in the L1 cache.
constexpr int block_order = 96;

template <class T>
void solve_slab(const Weights<T>& lower, const Divisor<T>* divisors, int64_t n, const Slab<T>& x, Lookahead& ahead) {
  for (int64_t top = 0; top < n; top += block_order) {
    const auto size = static_cast<int>(min<int64_t>(block_order, n - top));
    const int64_t end = top + size;
    x.from(top).solve(size, lower.from(top, top), divisors == nullptr ? nullptr : divisors + top, ahead);
    if (end < n) x.from(end).add_product(n - end, -1, lower.from(end, top), x.from(top), size, Part::Whole, ahead);
  }
}

template <class T>
void by_slabs(const ops::Trsm& call) {
  using V = typename Slab<T>::V;
  const int64_t n = call.order();
  const int64_t count = Slabs<T>::count_for(call.x.cols);
  const Loop loop{call.x.batch * count, Slabs<T>::cycles_for(n) * Slabs<T>::count_for(n) / 2,
                  Slabs<T>::bytes_for(n) + n * sizeof(Divisor<T>)};
  const T alpha = call.alpha.as<T>();
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    auto* const divisors = reinterpret_cast<Divisor<T>*>(static_cast<V*>(scratch) + n * slab_vectors);
    Lookahead ahead(1, Slab<T>::work_for(n * n * call.x.cols / 2));
    if (end - begin >= count) ahead.add(call.a).add(call.b).add(call.x);
    for (int64_t step = begin; step < end; ++step) {
      const int64_t item = step / count;
      const Weights<T> a{call.a.item<RealOf<T>>(item * parts<T>), call.a.inc * parts<T>, call.a.ld * parts<T>,
                         call.conjugate};
      const Weights<T> lower = call.upper ? a.reversed(n) : a;
      if (step == begin || step % count == 0) {
        ahead.start(item);
        for (int64_t k = 0; !call.unit && k < n; ++k) divisors[k] = Divisor<T>(lower(k, k));
      }
      const AnyMatrix b = Slabs<T>::part_of(call.b.active(item), step % count);
      const Slab<T> x{static_cast<V*>(scratch), Slab<T>::vectors_for(b.cols)};
      x.load(b);
      if (real(alpha) != 1 || imag(alpha) != 0)
        x.for_each(n, [&](V& entries, int64_t /*row*/, int /*vector*/) { entries = scaled(entries, alpha); });
      solve_slab(lower, call.unit ? nullptr : divisors, n, call.upper ? x.upside_down(n) : x, ahead);
      x.store(Slabs<T>::part_of(call.x.active(item), step % count));
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::trsm_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Trsm& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
