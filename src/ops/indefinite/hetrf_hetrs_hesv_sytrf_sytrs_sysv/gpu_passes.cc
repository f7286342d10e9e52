#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_panel.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_steps.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::ldl::FactorPanel&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ops::ldl::DecodePivots&);
template void run_on_gpu(const gpu::Stream&, const ops::ldl::UnpackTriangle&);
template void run_on_gpu(const gpu::Stream&, const ops::ldl::GatherSides&);
template void run_on_gpu(const gpu::Stream&, const ops::ldl::DivideByBlocks&);
template void run_on_gpu(const gpu::Stream&, const ops::ldl::ScatterSolutions&);

}  // namespace batchlas::passes
