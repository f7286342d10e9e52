#include "ops/qr/geqrf/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void factor(Context& context, const AnyMatrix& a, const AnyMatrix& tau) {
  const AnyMatrix work = context.scratch(a.dtype, 32 * a.cols, 1, workers(a.batch));
  for_each_item(context, "LAPACK geqrf", a, nullptr, [&](int64_t index, int64_t worker) {
    return dispatch<LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work, LAPACKE_zgeqrf_work>(
        a.dtype, LAPACK_COL_MAJOR, a.rows, a.cols, item(a, index), leading(a), item(tau, index), item(work, worker),
        work.rows);
  });
}

Refusal can_run(const Context& /*context*/, const Geqrf& call) { return reflectors_refusal(call.a.cols, {call.a}); }

void run(Context& context, const Geqrf& call) { geqrf<Library>(context, call, /*sparingly=*/true, factor); }

const select::VendorRoutine<Geqrf> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
