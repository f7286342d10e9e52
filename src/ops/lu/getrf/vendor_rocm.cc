#include "ops/lu/getrf/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

void factor(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  rocblas_handle handle = blas(context.queue());
  call(context, "getrf_strided_batched", [&] {
    return dispatch<rocsolver_sgetrf_strided_batched, rocsolver_dgetrf_strided_batched,
                    rocsolver_cgetrf_strided_batched, rocsolver_zgetrf_strided_batched>(
        a.dtype, handle, a.rows, a.cols, item(a), leading(a), a.stride, pivots, std::min(a.rows, a.cols), info,
        a.batch);
  });
}

Refusal can_run(const Context& context, const Getrf& call) { return solver_refusal(context, {}, {call.out}); }

void run(Context& context, const Getrf& call) { getrf<Library>(context, call, /*trusts_zero_pivots=*/false, factor); }

const select::VendorRoutine<Getrf> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
