#include "ops/blas/trsm/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void solve(Context& context, const Trsm& call, const TrsmOperands& given) {
  const AnyMatrix& b = given.b;
  const Coefficient alpha(b.dtype, call.alpha.real, call.alpha.imag);
  for_each_item(context, "CBLAS trsm", b, nullptr, [&](int64_t index, int64_t /*worker*/) {
    dispatch<cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm>(
        b.dtype, CblasColMajor, side_flag(given.side), triangle_flag(given.uplo), operation(given.a.trans),
        diagonal_flag(call.unit), b.rows, b.cols, alpha, item(given.a.stored, index), leading(given.a.stored),
        item(b, index), leading(b));
    return 0;
  });
}

Refusal can_run(const Context& /*context*/, const Trsm& call) { return refusal({call.a, call.x}); }

void run(Context& context, const Trsm& call) { trsm<Library>(context, call, /*only_left=*/false, solve); }

const select::VendorRoutine<Trsm> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
