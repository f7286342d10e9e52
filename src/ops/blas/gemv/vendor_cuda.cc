#include "ops/blas/gemv/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

void multiply(Context& context, const Gemv& product, const GemmOperand& a, const AnyMatrix& x, const AnyMatrix& y) {
  cublasHandle_t handle = blas(context.queue());
  call(context, "gemvStridedBatched", [&] {
    return dispatch<cublasSgemvStridedBatched, cublasDgemvStridedBatched, cublasCgemvStridedBatched,
                    cublasZgemvStridedBatched>(
        y.dtype, handle, operation(a.trans, y.dtype), a.stored.rows, a.stored.cols,
        Coefficient(y.dtype, product.alpha.real, product.alpha.imag), item(a.stored), leading(a.stored),
        a.stored.stride, item(x), 1, x.stride, Coefficient(y.dtype, product.beta.real, product.beta.imag), item(y), 1,
        y.stride, y.batch);
  });
}

void multiply_each(Context& context, const Gemv& product, const GemmOperand& a, const AnyMatrix& x,
                   const AnyMatrix& y) {
  const Coefficient alpha(y.dtype, product.alpha.real, product.alpha.imag);
  const Coefficient beta(y.dtype, product.beta.real, product.beta.imag);
  for_each_item(context, "gemv", y.batch, [&](cublasHandle_t handle, int64_t index) {
    return dispatch<cublasSgemv, cublasDgemv, cublasCgemv, cublasZgemv>(
        y.dtype, handle, operation(a.trans, y.dtype), a.stored.rows, a.stored.cols, alpha, item(a.stored, index),
        leading(a.stored), item(x, index), 1, beta, item(y, index), 1);
  });
}

Refusal can_run(const Context& context, const Gemv& call) {
  return call.a.cols == 0 ? nullptr : blas_refusal(context, {call.a, call.b, call.out});
}

void run(Context& context, const Gemv& call) { gemv<Library>(context, call, multiply); }

Refusal can_loop(const Context& context, const ItemByItem<Gemv>& call) { return can_run(context, call); }

void run_loop(Context& context, const ItemByItem<Gemv>& call) { gemv<Library>(context, call, multiply_each); }

const select::VendorRoutine<Gemv> routine(Backend::CUDA, can_run, run);
const select::VendorRoutine<ItemByItem<Gemv>> loop(Backend::CUDA, can_loop, run_loop);

}  // namespace
}  // namespace batchlas::vendor::cuda
