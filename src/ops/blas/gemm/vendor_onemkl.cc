#include "ops/blas/gemm/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void multiply(Context& context, const Gemm& product, const GemmOperand& a, const GemmOperand& b, const AnyMatrix& c) {
  call<onemkl_gemm>(context, "gemm_batch", value_of(product.alpha), a.stored, a.trans, b.stored, b.trans,
                    value_of(product.beta), c);
}

Refusal can_run(const Context& /*context*/, const Gemm& call) {
  return call.a.cols == 0 ? nullptr : refusal({call.out}, {call.a, call.b});
}

void run(Context& context, const Gemm& call) { gemm<Library>(context, call, multiply); }

const select::VendorRoutine<Gemm> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
