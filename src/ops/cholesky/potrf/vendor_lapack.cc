#include "ops/cholesky/potrf/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void factor(Context& context, const AnyMatrix& a, Uplo uplo, int32_t* info) {
  for_each_item(context, "LAPACK potrf", a, info, [&](int64_t index, int64_t /*worker*/) {
    return dispatch<LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work>(
        a.dtype, LAPACK_COL_MAJOR, static_cast<char>(uplo), a.rows, item(a, index), leading(a));
  });
}

Refusal can_run(const Context& /*context*/, const Potrf& call) { return refusal({call.a}); }

void run(Context& context, const Potrf& call) { potrf_as_it_lies<Library>(context, call, factor); }

const select::VendorRoutine<Potrf> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
