#include "ops/cholesky/potrf/gpu_strips.hh"

#include "ops/cholesky/potrf/call.hh"

namespace batchlas::ops {
namespace {

template <class T>
struct Kernel {
  using Factor = StripCholesky<T>;
  static constexpr int max_threads = Factor::max_threads;
  static constexpr int max_registers = Factor::max_registers;

  Potrf call;  ///< On the lower triangle.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Factor factor(block, call.a);
    const int failure = factor.factorise(call.info);
    const device::Region<T> out = factor.triangle_of(call.out);
    if (call.fill && failure != 0) return out.item.fill_with_nan(block, factor.n, factor.n);
    factor.l.store(factor.warps, out);
    if (call.fill) factor.l.clear_mirror(factor.warps, out.item, out);
  }
};

}  // namespace

Refusal potrf_strips(const gpu::Stream& stream, const Potrf& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (const Refusal refusal = StripCholesky<T>::refusal(stream, call.order(), call.a, call.out)) return refusal;
    const gpu::Grid grid{call.a.batch, 32 * knobs["warps"], StripCholesky<T>::bytes(static_cast<int>(call.order()))};
    return gpu::launch(stream, grid, Kernel<T>{call.lower()});
  });
}

}  // namespace batchlas::ops
