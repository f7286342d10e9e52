#include "passes/gpu.hh"

#include "ops/cond/call.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::MultiplyNorms&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::MultiplyPivots&);
