#include "ops/sparse/iluk_apply/kernel_levels.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::SolveByLevels&, const GroupLaunch&);

}  // namespace batchlas::passes
