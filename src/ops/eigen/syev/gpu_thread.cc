#include "ops/eigen/syev/gpu_thread.hh"

#include "device/thread_ql.hh"

namespace batchlas::ops {
namespace {

template <class T, int Order>
Refusal launch(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
  using one_thread::Kernel;
  if (!call.vectors.given() && !function.result.given())
    return Kernel<device::ThreadQl, T, Order, false, false>::launch(stream, call, function);
  if constexpr (Order * Order * sizeof(T) <= 576) {
    return Kernel<device::ThreadQl, T, Order, true, true>::launch(stream, call, function);
  } else {
    return "the registers of a thread do not hold the vectors";
  }
}

}  // namespace

Refusal syev_thread(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
  if (call.a.ragged()) return "a thread takes no ragged batch";
  if (call.order() > 8) return "a thread takes orders up to 8";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (call.order() <= 2) return launch<T, 2>(stream, call, function);
    if (call.order() == 3) return launch<T, 3>(stream, call, function);
    if (call.order() == 4) return launch<T, 4>(stream, call, function);
    return call.order() <= 6 ? launch<T, 6>(stream, call, function) : launch<T, 8>(stream, call, function);
  });
}

}  // namespace batchlas::ops
