#include "ops/sparse/iluk_apply/call.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_crews_on_gpu(const gpu::Stream&, const ops::IluFactorize&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::IluApply&, const CrewBlocks&);

}  // namespace batchlas::passes
