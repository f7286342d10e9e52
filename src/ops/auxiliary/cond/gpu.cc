#include "passes/gpu.hh"

#include "ops/auxiliary/cond/kernel_norms.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::MultiplyNorms&);
template void batchlas::passes::run_crews_on_gpu(const gpu::Stream&, const ops::Review<ops::MultiplyPivots>&,
                                                 const CrewBlocks&);
