#include "passes/gpu.hh"

#include "ops/eigen/weigh/call.hh"
#include "ops/eigen/weigh/kernel_weights.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FindWeights&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::ApplyWeights&);
