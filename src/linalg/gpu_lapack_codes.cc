#include "linalg/kernel_lapack_codes.hh"
#include "passes/gpu.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const linalg::FindZeroPivot&);
template void run_on_gpu(const gpu::Stream&, const linalg::KeepSingular&);

}  // namespace batchlas::passes
