#include "ops/blas/trsm/vendor.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

void solve(Context& context, const Trsm& system, const TrsmOperands& given) {
  cublasHandle_t handle = blas(context.queue());
  const AnyMatrix& b = given.b;
  const Untyped triangles = pointers(context, given.a.stored);
  const Untyped sides = pointers(context, b);
  call(context, "trsmBatched", [&] {
    return dispatch<cublasStrsmBatched, cublasDtrsmBatched, cublasCtrsmBatched, cublasZtrsmBatched>(
        b.dtype, handle, given.side == Side::Left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
        given.uplo == Uplo::Lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER, operation(given.a.trans, b.dtype),
        system.unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows, b.cols,
        Coefficient(b.dtype, system.alpha.real, system.alpha.imag), triangles, leading(given.a.stored), sides,
        leading(b), b.batch);
  });
}

Refusal can_run(const Context& context, const Trsm& call) {
  if (call.x.cols > largest_chunk) return "its routine takes at most 65,535 right-hand sides";
  return call.alpha.is_zero() ? nullptr : blas_refusal(context, {call.a, call.x});
}

void run(Context& context, const Trsm& call) { trsm<Library>(context, call, solve); }

const select::VendorRoutine<Trsm> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
