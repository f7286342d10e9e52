#include "ops/svd/gesvd/kernel_revisit.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_crews_on_gpu(const gpu::Stream&, const ops::Revisit&, const CrewBlocks&);
