#include "ops/svd/gesvd/kernel_revisit.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::RecomputeGraded&, const GroupLaunch&);
