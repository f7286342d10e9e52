// Jacobi's method for a batch, and divide and conquer for each item. XsyevBatched is wrong on matrices of low rank,
// such as one of all ones.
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
  check(cusolverDnXsyevjSetTolerance(parameters, real_type(a.dtype) == DType::F64 ? 0x1p-50 : 0x1p-21), "syevjBatched");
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

void solve_each(Context& context, Job jobz, const AnyMatrix& a, const AnyMatrix& w, int32_t* info) {
  dither<Library>(context, a, /*coarse=*/true);  // Its divide and conquer goes wrong on tiny entries too.
  const cudaDataType type = data_type(a.dtype);
  const cudaDataType real = data_type(w.dtype);
  const WorkSize size = work_size(context, "Xsyevd_bufferSize", [&](auto handle, auto options, auto... bytes) {
    return cusolverDnXsyevd_bufferSize(handle, options, mode(jobz), CUBLAS_FILL_MODE_LOWER, a.rows, type, nullptr,
                                       a.rows, real, nullptr, type, bytes...);
  });
  for_each_item(context, "Xsyevd", a.batch, size, [&](const Solver& own, int64_t index) {
    return cusolverDnXsyevd(own.handle, own.options, mode(jobz), CUBLAS_FILL_MODE_LOWER, a.rows, type, item(a, index),
                            a.rows, real, item(w, index), type, own.work, size.device, own.host_work, size.host,
                            info + index);
  });
  Library::run(context, MakeAscending{w});
}

Refusal can_run(const Context& context, const Syev& call) {
  return call.order() > 32 ? "above order 32 it is less accurate than LAPACK" : capture_refusal(context);
}

// The routine pads small items, and counts its workspace in 32 bits.
void run(Context& context, const Syev& call) {
  const int64_t padded = call.a.rows + 32;
  syev<Library>(context, call, Library::chunk_size(context, 4 * padded * padded * size_of(call.dtype())),
                /*flush=*/true, solve);
}

Refusal can_loop(const Context& context, const ItemByItem<Syev>& call) {
  if (call.order() * call.order() > INT_MAX / 4) return "its workspace has more elements than 32-bit sizes count";
  return capture_refusal(context);
}

void run_loop(Context& context, const ItemByItem<Syev>& call) {
  leave_room_for_capture<Syev>(context, call);
  syev<Library>(context, call, Library::chunk_size(context, item_bytes(call.a)), /*flush=*/false, solve_each);
}

const select::VendorRoutine<Syev> routine(Backend::CUDA, can_run, run);
const select::VendorRoutine<ItemByItem<Syev>> loop(Backend::CUDA, can_loop, run_loop);

}  // namespace
}  // namespace batchlas::vendor::cuda
