#include "passes/gpu.hh"
#include "ops/general/gehrd/kernel_panel.hh"
#include "ops/general/hseqr/gpu_shared_pass.hh"

template void batchlas::ops::run_shared_on_gpu(const gpu::Stream&, const ReduceHessenbergPanel&, int);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::WriteHessenberg&);
