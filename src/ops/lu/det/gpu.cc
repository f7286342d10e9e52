#include "ops/lu/det/kernel_pivots.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::RetryPass<ops::MultiplyPivots>&,
                                                  const GroupLaunch&);
