#include "passes/gpu.hh"
#include "ops/tridiagonal/sytrd_sb2st/kernel_chase.hh"
#include "ops/tridiagonal/sytrd_sy2sb/kernel_panel.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::ChaseBulges&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::InnerProducts&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ops::TakeDiagonal&);
template void run_on_gpu(const gpu::Stream&, const ops::RestoreDiagonal&);
template void run_on_gpu(const gpu::Stream&, const ops::ApplyChased&);

}  // namespace batchlas::passes
