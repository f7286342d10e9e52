#include "ops/svd/gesvd/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

rocblas_svect job_flag(char job) {
  if (job == 'N') return rocblas_svect_none;
  return job == 'A' ? rocblas_svect_all : rocblas_svect_singular;
}

void solve(Context& context, const ScaledSvd& svd, const AnyMatrix& vh) {
  rocblas_handle handle = blas(context.queue());
  const AnyMatrix& a = svd.work;
  const AnyMatrix e = scratch_like(context, svd.values);
  Library::run(context, Dither{.a = a});
  call(context, "gesvd_strided_batched", [&] {
    return dispatch<rocsolver_sgesvd_strided_batched, rocsolver_dgesvd_strided_batched,
                    rocsolver_cgesvd_strided_batched, rocsolver_zgesvd_strided_batched>(
        a.dtype, handle, job_flag(left_job(svd)), job_flag(vh.given() ? 'S' : 'N'), a.rows, a.cols, item(a), a.rows,
        a.stride, item(svd.values), svd.values.stride, item(svd.left), a.rows, svd.left.stride, item(vh), a.cols,
        vh.stride, item(e), e.stride, rocblas_inplace, svd.failures, a.batch);
  });
}

Refusal can_run(const Context& context, const Gesvd& call) {
  const Refusal refused = spectrum_refusal(call);
  return refused != nullptr ? refused : solver_refusal(context, {});
}

void run(Context& context, const Gesvd& call) { gesvd<Library>(context, call, solve); }

const select::VendorRoutine<Gesvd> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
