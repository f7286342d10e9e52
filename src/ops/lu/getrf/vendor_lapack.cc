#include "ops/lu/getrf/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void factor(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  for_each_item(context, "LAPACK getrf", a, info, [&](int64_t index, int64_t /*worker*/) {
    return dispatch<LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work, LAPACKE_zgetrf_work>(
        a.dtype, LAPACK_COL_MAJOR, a.rows, a.cols, item(a, index), leading(a),
        pivots + index * std::min(a.rows, a.cols));
  });
}

Refusal can_run(const Context& /*context*/, const Getrf& call) { return refusal({call.a}); }

void run(Context& context, const Getrf& call) { getrf<Library>(context, call, /*trusts_zero_pivots=*/true, factor); }

const select::VendorRoutine<Getrf> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
