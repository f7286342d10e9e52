// The batched routine is not used, as it is wrong on some matrices of low rank.
#include "ops/qr/geqrf/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

void factor(Context& context, const AnyMatrix& a, const AnyMatrix& tau) {
  Library::run(context, Dither{.a = a});
  const cudaDataType type = data_type(a.dtype);
  const WorkSize size = work_size(context, "Xgeqrf_bufferSize", [&](auto handle, auto options, auto... bytes) {
    return loaded<cusolverDnXgeqrf_bufferSize>(handle, options, a.rows, a.cols, type, nullptr, leading(a), type,
                                               nullptr, type, bytes...);
  });
  for_each_item(context, "Xgeqrf", a.batch, size, [&](const Solver& own, int64_t index) {
    return loaded<cusolverDnXgeqrf>(own.handle, own.options, a.rows, a.cols, type, item(a, index), leading(a), type,
                                    item(tau, index), type, own.work, size.device, own.host_work, size.host,
                                    own.unread_info);
  });
}

Refusal can_run(const Context& context, const ItemByItem<Geqrf>& call) {
  return call.a.empty() ? "it is empty" : solver_refusal(context, {call.out});
}

void run(Context& context, const ItemByItem<Geqrf>& call) {
  geqrf<Library>(context, call, /*sparingly=*/false, factor);
}

const select::VendorRoutine<ItemByItem<Geqrf>> loop(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
