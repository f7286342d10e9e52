#include "ops/qr/geqrf/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

void factor(Context& context, const AnyMatrix& a, const AnyMatrix& tau) {
  rocblas_handle handle = blas(context.queue());
  Library::run(context, Dither{.a = a});
  call(context, "geqrf_strided_batched", [&] {
    return dispatch<rocsolver_sgeqrf_strided_batched, rocsolver_dgeqrf_strided_batched,
                    rocsolver_cgeqrf_strided_batched, rocsolver_zgeqrf_strided_batched>(
        a.dtype, handle, a.rows, a.cols, item(a), leading(a), a.stride, item(tau), tau.stride, a.batch);
  });
}

Refusal can_run(const Context& context, const Geqrf& call) {
  return call.a.empty() ? "it is empty" : solver_refusal(context, {call.out});
}

void run(Context& context, const Geqrf& call) { geqrf<Library>(context, call, /*sparingly=*/false, factor); }

const select::VendorRoutine<Geqrf> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
