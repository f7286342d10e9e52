#include "ops/general/gebal/kernel_pass.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::BalanceItems&, const GroupLaunch&);
