#include "ops/lu/getrs/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void solve_cholesky(Context& context, const AnyMatrix& l, const AnyMatrix& b) {
  for_each_item(context, "LAPACK potrs", b, nullptr, [&](int64_t index, int64_t /*worker*/) {
    return dispatch<LAPACKE_spotrs_work, LAPACKE_dpotrs_work, LAPACKE_cpotrs_work, LAPACKE_zpotrs_work>(
        b.dtype, LAPACK_COL_MAJOR, 'L', b.rows, b.cols, item(l, index), leading(l), item(b, index), leading(b));
  });
}

void solve_lu(Context& context, Transpose trans, const AnyMatrix& lu, const int32_t* pivots, const AnyMatrix& b) {
  for_each_item(context, "LAPACK getrs", b, nullptr, [&](int64_t index, int64_t /*worker*/) {
    return dispatch<LAPACKE_sgetrs_work, LAPACKE_dgetrs_work, LAPACKE_cgetrs_work, LAPACKE_zgetrs_work>(
        b.dtype, LAPACK_COL_MAJOR, static_cast<char>(trans), b.rows, b.cols, item(lu, index), leading(lu),
        pivots + index * b.rows, item(b, index), leading(b));
  });
}

Refusal can_run(const Context& /*context*/, const Solve& call) { return refusal({call.factors, call.x}); }

void run(Context& context, const Solve& call) { solve<Library>(context, call, solve_cholesky, solve_lu); }

const select::VendorRoutine<Solve> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
