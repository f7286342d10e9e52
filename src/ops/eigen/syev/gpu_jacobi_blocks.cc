// A block keeps an item and its vectors in shared memory, and has a thread for each 2 x 2 block of the triangle. That
// is several times the work of QL, but in far fewer steps, which is what counts in a batch that does not fill the
// device.
#include "batchlas/device/detail/tiers.hh"
#include "batchlas/device/eigensolver.hh"
#include "ops/eigen/syev/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int MaxOrder, bool Vectors>
struct JacobiBlockKernel {
  using Memory = Room<T, MaxOrder, gpu::WholeBlock>;
  static constexpr int max_threads = round_up(jacobi_threads(MaxOrder), 64);
  Syev call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const View<T> a = item<T>(call.a, block.index());
    const View<RealOf<T>> w = item<RealOf<T>>(call.w, block.index()).block(0, 0, a.rows, 1);
    const View<T> v = Vectors ? item<T>(call.vectors, block.index()).block(0, 0, a.rows, a.rows) : View<T>{};
    const int status = device::detail::find_spectrum<Vectors>(gpu::WholeBlock(block), *block.shared<Memory>(),
                                                              as_lower(call.uplo, a), w, v);
    if (call.info != nullptr && block.thread() == 0) call.info[block.index()] = status;
  }
};

template <class Kernel>
Refusal launch(const gpu::Stream& stream, const Syev& call) {
  const int threads = round_up(jacobi_threads(static_cast<int>(call.order())), stream.limits.width);
  return gpu::launch(stream,
                     {call.a.batch, threads < stream.limits.threads ? threads : stream.limits.threads,
                      sizeof(typename Kernel::Memory)},
                     Kernel{call});
}

template <class T, int MaxOrder>
Refusal launch(const gpu::Stream& stream, const Syev& call) {
  return call.vectors.given() ? launch<JacobiBlockKernel<T, MaxOrder, true>>(stream, call)
                              : launch<JacobiBlockKernel<T, MaxOrder, false>>(stream, call);
}

}  // namespace

Refusal syev_jacobi_blocks(const gpu::Stream& stream, const Syev& call) {
  if (const Refusal refusal = order_refusal<gpu::WholeBlock>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return call.order() <= 32 ? launch<T, 32>(stream, call) : launch<T, on_chip_order>(stream, call);
  });
}

}  // namespace batchlas::ops
