#include "passes/gpu.hh"

#include "ops/eigen/weigh/call.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FindWeights&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::ApplyWeights&);
