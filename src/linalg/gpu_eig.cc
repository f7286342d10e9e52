#include "linalg/kernel_equal_values.hh"
#include "linalg/kernel_pencil.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const linalg::SolvePencils&, const GroupLaunch&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const linalg::FindEqualValues&);
