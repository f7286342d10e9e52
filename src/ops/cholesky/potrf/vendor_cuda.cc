#include "ops/cholesky/potrf/vendor.hh"
#include "vendor/cuda.hh"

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

Refusal can_run(const Context& context, const Potrf& call) {
  return call.fill ? solver_refusal(context, {call.out}) : solver_refusal(context, {}, {call.out});
}

// The routine may destroy the other triangle, so it works on a copy unless that triangle is to be filled anyway.
void run(Context& context, const Potrf& call) {
  const Potrf lower = call.uplo == Uplo::Lower ? call : transposed(call);
  potrf<Library>(context, lower, call.fill && is_column_major(lower.out), factor);
}

const select::VendorRoutine<Potrf> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
