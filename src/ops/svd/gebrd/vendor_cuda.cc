// The routine gets the tall, scaled copy that the native driver would.
#include "ops/svd/gebrd/call.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

using ops::Gebrd;

Refusal can_run(const Context& context, const ItemByItem<Gebrd>& call) {
  return call.d.rows < 2 ? "it has nothing beside the diagonal" : uncaptured_refusal(context, {}, {call.a});
}

void run(Context& context, const ItemByItem<Gebrd>& call) {
  leave_room_for_capture<Gebrd>(context, call);
  const AnyMatrix& a = call.a;
  const AnyMatrix d = context.scratch(call.d.dtype, a.cols, 1, a.batch);
  const AnyMatrix e = scratch_like(context, d);
  const AnyMatrix tauq = context.scratch(a.dtype, a.cols, 1, a.batch);
  const AnyMatrix taup = scratch_like(context, tauq);
  Library::run(context, Multiply{.a = taup});  // The last one stands for no reflector.
  Library::run(context, Dither{.a = a});
  const int elements = work_elements(context, "gebrd_bufferSize", [&](auto handle, int* count) {
    return dispatch<cusolverDnSgebrd_bufferSize, cusolverDnDgebrd_bufferSize, cusolverDnCgebrd_bufferSize,
                    cusolverDnZgebrd_bufferSize>(a.dtype, handle, a.rows, a.cols, count);
  });
  for_each_item(context, "gebrd", a.batch, work_size(a.dtype, elements), [&](const Solver& own, int64_t index) {
    return dispatch<cusolverDnSgebrd, cusolverDnDgebrd, cusolverDnCgebrd, cusolverDnZgebrd>(
        a.dtype, own.handle, a.rows, a.cols, item(a, index), leading(a), item(d, index), item(e, index),
        item(tauq, index), item(taup, index), own.work, elements, own.unread_info);
  });
  for (const auto& [from, to] : {std::pair{d, call.d}, {e, call.e}, {tauq, call.tauq}, {taup, call.taup}})
    transfer<Library>(context, {.from = from, .to = to});
}

const select::VendorRoutine<ItemByItem<Gebrd>> loop(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
