#include "passes/gpu.hh"

#include "ops/auxiliary/cond/kernel_norms.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::MultiplyNorms&);
template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::RetryPass<ops::MultiplyPivots>&,
                                                  const GroupLaunch&);
