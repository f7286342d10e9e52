#include "passes/gpu.hh"

#include "ops/tridiagonal/stein/kernel_iteration.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::ShiftSystems>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::MultiplyTridiagonal>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CountBadEigenvalues>&);

}  // namespace batchlas::passes
