#include "ops/blas/gemv/vendor.hh"
#include "vendor/gpu_blas.hh"

namespace batchlas::vendor {
namespace {

using namespace gpu_blas;

void multiply(Context& context, const Gemv& product, const GemmOperand& a, const AnyMatrix& x, const AnyMatrix& y) {
  auto* const handle = blas(context.queue());
  call(context, "gemvStridedBatched", [&] {
    return Blas::gemv_strided(y.dtype, handle, operation(a.trans, y.dtype), a.stored.rows, a.stored.cols,
                              Coefficient(y.dtype, product.alpha.real, product.alpha.imag), item(a.stored),
                              leading(a.stored), a.stored.stride, item(x), 1, x.stride,
                              Coefficient(y.dtype, product.beta.real, product.beta.imag), item(y), 1, y.stride,
                              y.batch);
  });
}

Refusal can_run(const Context& context, const Gemv& call) {
  return call.a.cols == 0 ? nullptr : blas_refusal(context, {call.a, call.b, call.out});
}

void run(Context& context, const Gemv& call) { gemv<Library>(context, call, multiply); }

const select::VendorRoutine<Gemv> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor
