#include "ops/lu/getrf/vendor.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

void factor_square(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  cublasHandle_t handle = blas(context.queue());
  const Untyped items = pointers(context, a);
  call(context, "getrfBatched", [&] {
    return dispatch<cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched>(
        a.dtype, handle, a.rows, items, leading(a), pivots, info, a.batch);
  });
}

/// The batched routine takes only square items, so this is a loop.
void factor_rectangular(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  cusolverDnHandle_t handle = solver(context.queue());
  int elements = 0;
  check(dispatch<cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize, cusolverDnCgetrf_bufferSize,
                 cusolverDnZgetrf_bufferSize>(a.dtype, handle, a.rows, a.cols, nullptr, leading(a), &elements),
        "getrf_bufferSize");
  const Untyped work{context.scratch(elements * size_of(a.dtype))};
  call(context, "getrf loop", [&] {
    cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
    for (int64_t index = 0; index < a.batch && status == CUSOLVER_STATUS_SUCCESS; ++index) {
      status = dispatch<cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf>(
          a.dtype, handle, a.rows, a.cols, item(a, index), leading(a), work, pivots + index * std::min(a.rows, a.cols),
          info + index);
    }
    return status;
  });
}

void factor(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  (a.rows == a.cols ? factor_square : factor_rectangular)(context, a, pivots, info);
}

Refusal can_run(const Context& context, const Getrf& call) {
  if (call.a.rows == call.a.cols) return blas_refusal(context, {}, {call.out});
  const Refusal capturing = capture_refusal(context);
  return capturing != nullptr ? capturing : solver_refusal(context, {}, {call.out});
}

void run(Context& context, const Getrf& call) { getrf<Library>(context, call, factor); }

const select::VendorRoutine<Getrf> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
