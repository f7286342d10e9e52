#include "ops/lu/getrf/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

void factor(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  cublasHandle_t handle = blas(context.queue());
  const Untyped items = pointers(context, a);
  call(context, "getrfBatched", [&] {
    return dispatch<cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched>(
        a.dtype, handle, a.rows, items, leading(a), pivots, info, a.batch);
  });
}

void factor_each(Context& context, const AnyMatrix& a, int32_t* pivots, int32_t* info) {
  const int elements = work_elements(context, "getrf_bufferSize", [&](auto handle, int* count) {
    return dispatch<cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize, cusolverDnCgetrf_bufferSize,
                    cusolverDnZgetrf_bufferSize>(a.dtype, handle, a.rows, a.cols, nullptr, leading(a), count);
  });
  for_each_item(context, "getrf", a.batch, work_size(a.dtype, elements), [&](const Solver& own, int64_t index) {
    return dispatch<cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf>(
        a.dtype, own.handle, a.rows, a.cols, item(a, index), leading(a), own.work,
        pivots + index * std::min(a.rows, a.cols), info + index);
  });
}

Refusal can_run(const Context& context, const Getrf& call) {
  return call.a.rows == call.a.cols ? blas_refusal(context, {}, {call.out}) : "its routine takes only square items";
}

void run(Context& context, const Getrf& call) { getrf<Library>(context, call, /*trusts_zero_pivots=*/false, factor); }

Refusal can_loop(const Context& context, const ItemByItem<Getrf>& call) {
  return solver_refusal(context, {}, {call.out});
}

void run_loop(Context& context, const ItemByItem<Getrf>& call) {
  getrf<Library>(context, call, /*trusts_zero_pivots=*/false, factor_each);
}

const select::VendorRoutine<Getrf> routine(Backend::CUDA, can_run, run);
const select::VendorRoutine<ItemByItem<Getrf>> loop(Backend::CUDA, can_loop, run_loop);

}  // namespace
}  // namespace batchlas::vendor::cuda
