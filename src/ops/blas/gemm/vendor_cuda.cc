#include "ops/blas/gemm/vendor.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

void multiply(Context& context, const Gemm& product, const GemmOperand& a, const GemmOperand& b, const AnyMatrix& c) {
  cublasHandle_t handle = blas(context.queue());
  call(context, "gemmStridedBatched", [&] {
    return dispatch<cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                    cublasZgemmStridedBatched>(
        c.dtype, handle, operation(a.trans, c.dtype), operation(b.trans, c.dtype), c.rows, c.cols, product.a.cols,
        Coefficient(c.dtype, product.alpha.real, product.alpha.imag), item(a.stored), leading(a.stored),
        a.stored.stride, item(b.stored), leading(b.stored), b.stored.stride,
        Coefficient(c.dtype, product.beta.real, product.beta.imag), item(c), leading(c), c.stride, c.batch);
  });
}

Refusal can_run(const Context& context, const Gemm& call) {
  return call.a.cols == 0 ? nullptr : blas_refusal(context, {call.a, call.b, call.out});
}

void run(Context& context, const Gemm& call) { gemm<Library>(context, call, multiply); }

const select::VendorRoutine<Gemm> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
