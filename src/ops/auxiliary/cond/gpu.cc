#include "passes/gpu.hh"

#include "ops/auxiliary/cond/kernel_norms.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::MultiplyNorms&);
