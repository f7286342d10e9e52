#include "ops/qr/geqrf/kernel_leaves.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::FillLeaves&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::CollectLeaves&, const GroupLaunch&);

}  // namespace batchlas::passes
