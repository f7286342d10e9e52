// Jacobi's method. XsyevBatched is faster at large orders, but wrong on matrices of low rank, such as one of all ones.
// Xsyevd waits for the device, and is no faster than the native driver around the vendor's sytrd and ormqr.
#include "ops/eigen/syev/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

cusolverEigMode_t mode(Job jobz) {
  return jobz == Job::Vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

void solve(Context& context, Job jobz, const AnyMatrix& a, const AnyMatrix& w, int32_t* info) {
  cusolverDnHandle_t handle = solver(context.queue());
  syevjInfo_t parameters = jacobi_parameters(context.queue());
  // In double precision, the default tolerance leaves off-diagonal entries of about a hundred ε.
  check(loaded<cusolverDnXsyevjSetTolerance>(parameters, real_type(a.dtype) == DType::F64 ? 0x1p-50 : 0x1p-21),
        "syevjBatched");
  int elements = 0;
  check(dispatch<cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize,
                 cusolverDnCheevjBatched_bufferSize, cusolverDnZheevjBatched_bufferSize>(
            a.dtype, handle, mode(jobz), CUBLAS_FILL_MODE_LOWER, a.rows, nullptr, a.rows, nullptr, &elements,
            parameters, a.batch),
        "syevjBatched_bufferSize");
  const Untyped work{context.scratch(elements * size_of(a.dtype))};
  call(context, "syevjBatched", [&] {
    return dispatch<cusolverDnSsyevjBatched, cusolverDnDsyevjBatched, cusolverDnCheevjBatched, cusolverDnZheevjBatched>(
        a.dtype, handle, mode(jobz), CUBLAS_FILL_MODE_LOWER, a.rows, item(a), a.rows, item(w), work, elements, info,
        parameters, a.batch);
  });
}

Refusal can_run(const Context& context, const Syev& call) {
  return call.order() > 32 ? "above order 32 it is less accurate than LAPACK" : uncaptured_refusal(context, {});
}

// The routine pads small items, and counts its workspace in 32 bits.
void run(Context& context, const Syev& call) {
  const int64_t padded = call.a.rows + 32;
  syev<Library>(context, call, Library::chunk_size(context, 4 * padded * padded * size_of(call.dtype())),
                /*flush=*/true, solve);
}

const select::VendorRoutine<Syev> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
