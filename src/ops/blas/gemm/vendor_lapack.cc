#include "ops/blas/gemm/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void multiply(Context& context, const Gemm& call, const GemmOperand& a, const GemmOperand& b, const AnyMatrix& c) {
  const Coefficient alpha(c.dtype, call.alpha.real, call.alpha.imag);
  const Coefficient beta(c.dtype, call.beta.real, call.beta.imag);
  for_each_item(context, "CBLAS gemm", c, nullptr, [&](int64_t index, int64_t /*worker*/) {
    dispatch<cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm>(
        c.dtype, CblasColMajor, operation(a.trans), operation(b.trans), c.rows, c.cols, call.a.cols, alpha,
        item(a.stored, index), leading(a.stored), item(b.stored, index), leading(b.stored), beta, item(c, index),
        leading(c));
    return 0;
  });
}

Refusal can_run(const Context& /*context*/, const Gemm& call) { return refusal({call.a, call.b, call.out}); }

void run(Context& context, const Gemm& call) { gemm<Library>(context, call, multiply); }

const select::VendorRoutine<Gemm> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
