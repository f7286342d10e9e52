#include "ops/cholesky/potrf/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

void factor(Context& context, const AnyMatrix& a, Uplo uplo, int32_t* info) {
  rocblas_handle handle = blas(context.queue());
  call(context, "potrf_strided_batched", [&] {
    return dispatch<rocsolver_spotrf_strided_batched, rocsolver_dpotrf_strided_batched,
                    rocsolver_cpotrf_strided_batched, rocsolver_zpotrf_strided_batched>(
        a.dtype, handle, triangle_flag(uplo), a.rows, item(a), leading(a), a.stride, info, a.batch);
  });
}

Refusal can_run(const Context& context, const Potrf& call) { return solver_refusal(context, {call.out}); }

// The routine is documented not to use the other triangle.
void run(Context& context, const Potrf& call) { potrf_as_it_lies<Library>(context, call, factor); }

const select::VendorRoutine<Potrf> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
