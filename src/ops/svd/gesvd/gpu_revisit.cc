#include "ops/svd/gesvd/steps_revisit.hh"
#include "passes/gpu_crew.hh"

template void batchlas::passes::run_crews_on_gpu(const gpu::Stream&, const ops::Revisit&, const CrewBlocks&);
