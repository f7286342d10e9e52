#include "ops/lu/getrf/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void factor(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  int64_t* const wide = wide_pivots(context, std::min(a.rows, a.cols) * a.batch);
  call_with_work<onemkl_getrf>(context, "getrf_batch", a.dtype, a, pivots, wide, info);
}

Refusal can_run(const Context& /*context*/, const Getrf& call) { return refusal({call.out}); }

void run(Context& context, const Getrf& call) { getrf<Library>(context, call, /*trusts_zero_pivots=*/false, factor); }

const select::VendorRoutine<Getrf> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
