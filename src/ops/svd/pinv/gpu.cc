#include "passes/gpu.hh"

#include "ops/svd/pinv/kernel_truncate.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Truncate>&);
template void run_on_gpu(const gpu::Stream&, const ops::UnscaleSolution&);

}  // namespace batchlas::passes
