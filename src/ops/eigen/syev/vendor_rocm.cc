#include "ops/eigen/syev/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

void solve(Context& context, Job jobz, const AnyMatrix& a, const AnyMatrix& w, int32_t* info) {
  rocblas_handle handle = blas(context.queue());
  const AnyMatrix e = scratch_like(context, w);
  call(context, "syevd_strided_batched", [&] {
    return dispatch<rocsolver_ssyevd_strided_batched, rocsolver_dsyevd_strided_batched,
                    rocsolver_cheevd_strided_batched, rocsolver_zheevd_strided_batched>(
        a.dtype, handle, jobz == Job::Vectors ? rocblas_evect_original : rocblas_evect_none, rocblas_fill_lower, a.rows,
        item(a), leading(a), a.stride, item(w), w.stride, item(e), e.stride, info, a.batch);
  });
}

Refusal can_run(const Context& context, const Syev& call) { return solver_refusal(context, {}, {call.a}); }

// The handle's own workspace is a few times the size of the items.
void run(Context& context, const Syev& call) {
  syev<Library>(context, call, Library::chunk_size(context, 4 * item_bytes(call.a)), /*flush=*/true, solve);
}

const select::VendorRoutine<Syev> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
