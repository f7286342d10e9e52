#include "ops/svd/gebrd/call.hh"
#include "ops/svd/gebrd/kernel_panel.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::ReduceGeneralPanel&, const GroupLaunch&);

}  // namespace batchlas::passes
