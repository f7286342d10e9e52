#include "ops/blas/gemv/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void multiply(Context& context, const Gemv& product, const GemmOperand& a, const AnyMatrix& x, const AnyMatrix& y) {
  call<onemkl_gemv>(context, "gemv_batch", value_of(product.alpha), a.stored, a.trans, x, value_of(product.beta), y);
}

Refusal can_run(const Context& /*context*/, const Gemv& call) {
  return call.a.cols == 0 ? nullptr : refusal({call.out}, {call.a, call.b});
}

void run(Context& context, const Gemv& call) { gemv<Library>(context, call, multiply); }

const select::VendorRoutine<Gemv> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
