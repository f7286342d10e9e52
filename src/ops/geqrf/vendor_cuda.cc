#include "ops/geqrf/call.hh"
#include "vendor/columns.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

using ops::Geqrf;

Refusal can_run(const Context& context, const Geqrf& call) { return blas_refusal(context, {}, {call.a}); }

void factor(Context& context, const AnyMatrix& a, const AnyMatrix& tau) {
  cublasHandle_t handle = blas(context.queue());
  const Untyped matrices = pointers(context, a);
  const Untyped weights = pointers(context, tau);
  call(context, "geqrfBatched", [&] {
    int bad_argument = 0;
    const cublasStatus_t status =
        dispatch<cublasSgeqrfBatched, cublasDgeqrfBatched, cublasCgeqrfBatched, cublasZgeqrfBatched>(
            a.dtype, handle, a.rows, a.cols, matrices, leading(a), weights, &bad_argument, a.batch);
    return bad_argument == 0 ? status : CUBLAS_STATUS_INVALID_VALUE;
  });
}

void run(Context& context, const Geqrf& call) {
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.a));
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix a = scratch_like(context, out);
    const AnyMatrix tau = scratch_like(context, call.tau.items(first, count));
    void* const units = context.scratch(real_type(a.dtype), a.cols, 1, count).data;
    Library::run(context, ScaleColumns{call.a.items(first, count), a, units});
    factor(context, a, tau);
    Library::run(context, UnscaleColumns{a, units});
    transfer<Library>(context, {.from = a, .to = out});
    transfer<Library>(context, {.from = tau, .to = call.tau.items(first, count)});
  });
}

const select::VendorRoutine<Geqrf> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
