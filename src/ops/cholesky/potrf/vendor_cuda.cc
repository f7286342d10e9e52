#include "ops/cholesky/potrf/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

void factor(Context& context, const AnyMatrix& a, Uplo /*uplo*/, int32_t* info) {
  cusolverDnHandle_t handle = solver(context.queue());
  const Untyped items = pointers(context, a);
  call(context, "potrfBatched", [&] {
    return dispatch<cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, cusolverDnCpotrfBatched, cusolverDnZpotrfBatched>(
        a.dtype, handle, CUBLAS_FILL_MODE_LOWER, a.rows, items, leading(a), info, a.batch);
  });
}

void factor_each(Context& context, const AnyMatrix& a, Uplo uplo, int32_t* info) {
  const cudaDataType type = data_type(a.dtype);
  const WorkSize size = work_size(context, "Xpotrf_bufferSize", [&](auto handle, auto options, auto... bytes) {
    return loaded<cusolverDnXpotrf_bufferSize>(handle, options, triangle_flag(uplo), a.rows, type, nullptr, leading(a),
                                               type, bytes...);
  });
  for_each_item(context, "Xpotrf", a.batch, size, [&](const Solver& own, int64_t index) {
    return loaded<cusolverDnXpotrf>(own.handle, own.options, triangle_flag(uplo), a.rows, type, item(a, index),
                                    leading(a), type, own.work, size.device, own.host_work, size.host, info + index);
  });
}

Refusal can_run(const Context& context, const Potrf& call) {
  return call.fill ? solver_refusal(context, {call.out}) : solver_refusal(context, {}, {call.out});
}

// The routine may destroy the other triangle, so it works on a copy unless that triangle is to be filled anyway.
void run(Context& context, const Potrf& call) {
  const Potrf lower = call.uplo == Uplo::Lower ? call : transposed(call);
  potrf<Library>(context, lower, call.fill && is_column_major(lower.out), factor);
}

Refusal can_loop(const Context& context, const ItemByItem<Potrf>& call) { return solver_refusal(context, {call.out}); }

void run_loop(Context& context, const ItemByItem<Potrf>& call) {
  const Potrf lower = call.uplo == Uplo::Lower ? Potrf(call) : transposed(call);
  potrf<Library>(context, lower, is_column_major(lower.out), factor_each);
}

const select::VendorRoutine<Potrf> routine(Backend::CUDA, can_run, run);
const select::VendorRoutine<ItemByItem<Potrf>> loop(Backend::CUDA, can_loop, run_loop);

}  // namespace
}  // namespace batchlas::vendor::cuda
