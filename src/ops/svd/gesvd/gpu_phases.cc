#include "ops/svd/gesvd/kernel_phases.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::FindPeaks&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::ChoosePhases&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::CollectVectors&, const GroupLaunch&);

}  // namespace batchlas::passes
