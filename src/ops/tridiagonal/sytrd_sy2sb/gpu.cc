#include "passes/gpu.hh"
#include "ops/tridiagonal/sytrd_sy2sb/steps.hh"
#include "ops/tridiagonal/sytrd_sy2sb/steps_panel.hh"
#include "passes/gpu_crew.hh"

namespace batchlas::passes {

template void run_crews_on_gpu(const gpu::Stream&, const ops::ChaseBulges&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::InnerProducts&, const CrewBlocks&);
template void run_on_gpu(const gpu::Stream&, const ops::TakeDiagonal&);
template void run_on_gpu(const gpu::Stream&, const ops::RestoreDiagonal&);
template void run_on_gpu(const gpu::Stream&, const ops::ApplyChased&);

}  // namespace batchlas::passes
