#include "passes/gpu.hh"

#include "ops/blas/gemm/kernel_split.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::AddPieces&);
