// Jacobi's method. gesvdaStridedBatched takes larger items, but goes through Aᴴ A.
#include "ops/gesvd/vendor.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

void solve(Context& context, const ScaledSvd& svd) {
  const AnyMatrix& a = svd.work;
  cusolverDnHandle_t handle = solver(context.queue());
  gesvdjInfo_t parameters = svd_parameters(context.queue());
  int elements = 0;
  check(dispatch<cusolverDnSgesvdjBatched_bufferSize, cusolverDnDgesvdjBatched_bufferSize,
                 cusolverDnCgesvdjBatched_bufferSize, cusolverDnZgesvdjBatched_bufferSize>(
            a.dtype, handle, CUSOLVER_EIG_MODE_VECTOR, a.rows, a.cols, nullptr, a.rows, nullptr, nullptr, a.rows,
            nullptr, a.cols, &elements, parameters, a.batch),
        "gesvdjBatched_bufferSize");
  const Untyped work{context.scratch(elements * size_of(a.dtype))};
  call(context, "gesvdjBatched", [&] {
    return dispatch<cusolverDnSgesvdjBatched, cusolverDnDgesvdjBatched, cusolverDnCgesvdjBatched,
                    cusolverDnZgesvdjBatched>(a.dtype, handle, CUSOLVER_EIG_MODE_VECTOR, a.rows, a.cols, item(a),
                                              a.rows, item(svd.values), item(svd.left), a.rows, item(svd.right), a.cols,
                                              work, elements, svd.failures, parameters, a.batch);
  });
}

Refusal can_run(const Context& context, const Gesvd& call) {
  if (const Refusal refused = svd_refusal(call)) return refused;
  if (real_type(call.dtype()) == DType::F64)
    return "in double it is less accurate than LAPACK on ill-conditioned items";
  return call.long_side() > 32 ? "a side is above 32" : capture_refusal(context);
}

void run(Context& context, const Gesvd& call) { gesvd<Library>(context, call, true, solve); }

const select::VendorRoutine<Gesvd> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
