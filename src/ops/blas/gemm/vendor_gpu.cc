#include "ops/blas/gemm/vendor.hh"
#include "vendor/gpu_blas.hh"

namespace batchlas::vendor {
namespace {

using namespace gpu_blas;

void multiply(Context& context, const Gemm& product, const GemmOperand& a, const GemmOperand& b, const AnyMatrix& c) {
  auto* const handle = blas(context.queue());
  call(context, "gemmStridedBatched", [&] {
    return Blas::gemm_strided(c.dtype, handle, operation(a.trans, c.dtype), operation(b.trans, c.dtype), c.rows, c.cols,
                              product.a.cols, Coefficient(c.dtype, product.alpha.real, product.alpha.imag),
                              item(a.stored), leading(a.stored), a.stored.stride, item(b.stored), leading(b.stored),
                              b.stored.stride, Coefficient(c.dtype, product.beta.real, product.beta.imag), item(c),
                              leading(c), c.stride, c.batch);
  });
}

void multiply_each(Context& context, const Gemm& product, const GemmOperand& a, const GemmOperand& b,
                   const AnyMatrix& c) {
  const Coefficient alpha(c.dtype, product.alpha.real, product.alpha.imag);
  const Coefficient beta(c.dtype, product.beta.real, product.beta.imag);
  for_each_item(context, "gemm", c.batch, [&](auto* handle, int64_t index) {
    return Blas::gemm(c.dtype, handle, operation(a.trans, c.dtype), operation(b.trans, c.dtype), c.rows, c.cols,
                      product.a.cols, alpha, item(a.stored, index), leading(a.stored), item(b.stored, index),
                      leading(b.stored), beta, item(c, index), leading(c));
  });
}

Refusal can_run(const Context& context, const Gemm& call) {
  return call.a.cols == 0 ? nullptr : blas_refusal(context, {call.a, call.b, call.out});
}

void run(Context& context, const Gemm& call) { gemm<Library>(context, call, multiply); }

Refusal can_loop(const Context& context, const ItemByItem<Gemm>& call) { return can_run(context, call); }

void run_loop(Context& context, const ItemByItem<Gemm>& call) { gemm<Library>(context, call, multiply_each); }

const select::VendorRoutine<Gemm> routine(backend, can_run, run);
const select::VendorRoutine<ItemByItem<Gemm>> loop(backend, can_loop, run_loop);

}  // namespace
}  // namespace batchlas::vendor
