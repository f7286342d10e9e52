#include "passes/gpu.hh"
#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd/kernel_panel.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::ReduceHermitianPanel&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ops::WriteDiagonals&);

}  // namespace batchlas::passes
