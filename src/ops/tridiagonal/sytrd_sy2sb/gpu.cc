#include "passes/gpu.hh"

#include "ops/tridiagonal/sytrd_sy2sb/kernel_panel.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::InnerProducts&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ops::TakeDiagonal&);
template void run_on_gpu(const gpu::Stream&, const ops::RestoreDiagonal&);

}  // namespace batchlas::passes
