#include "ops/blas/gemv/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void multiply(Context& context, const Gemv& call, const GemmOperand& a, const AnyMatrix& x, const AnyMatrix& y) {
  const Coefficient alpha(y.dtype, call.alpha.real, call.alpha.imag);
  const Coefficient beta(y.dtype, call.beta.real, call.beta.imag);
  for_each_item(context, "CBLAS gemv", a.stored, nullptr, [&](int64_t index, int64_t /*worker*/) {
    dispatch<cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv>(
        y.dtype, CblasColMajor, operation(a.trans), a.stored.rows, a.stored.cols, alpha, item(a.stored, index),
        leading(a.stored), item(x, index), 1, beta, item(y, index), 1);
    return 0;
  });
}

Refusal can_run(const Context& /*context*/, const Gemv& call) { return refusal({call.a, call.b, call.out}); }

void run(Context& context, const Gemv& call) { gemv<Library>(context, call, multiply); }

const select::VendorRoutine<Gemv> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
