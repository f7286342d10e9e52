// The routine gets the scaled lower triangle that the native driver would.
#include "ops/tridiagonal/sytrd/call.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

using ops::Sytrd;

Refusal can_run(const Context& context, const ItemByItem<Sytrd>& call) {
  return call.a.rows < 2 ? "it has nothing beside the diagonal" : uncaptured_refusal(context, {}, {call.a});
}

void run(Context& context, const ItemByItem<Sytrd>& call) {
  leave_room_for_capture<Sytrd>(context, call);
  const AnyMatrix& a = call.a;
  const AnyMatrix d = context.scratch(call.d.dtype, a.rows, 1, a.batch);
  const AnyMatrix e = scratch_like(context, d);
  const AnyMatrix tau = context.scratch(a.dtype, a.rows, 1, a.batch);
  dither_blocks<Library>(context, a);
  const int elements = work_elements(context, "sytrd_bufferSize", [&](auto handle, int* count) {
    return dispatch<cusolverDnSsytrd_bufferSize, cusolverDnDsytrd_bufferSize, cusolverDnChetrd_bufferSize,
                    cusolverDnZhetrd_bufferSize>(a.dtype, handle, CUBLAS_FILL_MODE_LOWER, a.rows, nullptr, leading(a),
                                                 nullptr, nullptr, nullptr, count);
  });
  for_each_item(context, "sytrd", a.batch, work_size(a.dtype, elements), [&](const Solver& own, int64_t index) {
    return dispatch<cusolverDnSsytrd, cusolverDnDsytrd, cusolverDnChetrd, cusolverDnZhetrd>(
        a.dtype, own.handle, CUBLAS_FILL_MODE_LOWER, a.rows, item(a, index), leading(a), item(d, index), item(e, index),
        item(tau, index), own.work, elements, own.unread_info);
  });
  for (const auto& [from, to] : {std::pair{d, call.d}, {e, call.e}, {tau, call.tau}})
    transfer<Library>(context, {.from = from, .to = to});
}

const select::VendorRoutine<ItemByItem<Sytrd>> loop(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
