#include "ops/sparse/spmm/kernel_stacking.hh"
#include "passes/gpu.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::StackBlocks&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FinishSums&);
