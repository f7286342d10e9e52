#include "passes/gpu.hh"

#include "ops/svd/pinv/call.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Truncate>&);
template void run_on_gpu(const gpu::Stream&, const ops::DivideSides&);
template void run_on_gpu(const gpu::Stream&, const ops::Conclude&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::CopySides&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::SumResiduals&, const CrewBlocks&);

}  // namespace batchlas::passes
