#include "passes/gpu.hh"

#include "ops/svd/gelss/kernel_sides.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const ops::DivideSides&);
template void run_on_gpu(const gpu::Stream&, const ops::SolvePending&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::CopySides&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::SumResiduals&, const GroupLaunch&);

}  // namespace batchlas::passes
