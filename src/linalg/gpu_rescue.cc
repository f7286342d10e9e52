#include "ops/lu/gesv/kernel_shared_rescue.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::RetryColumns&, const GroupLaunch&);
