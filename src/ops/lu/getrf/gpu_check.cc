#include "ops/lu/getrf/kernel_range.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::CheckMultipliers&, const GroupLaunch&);
