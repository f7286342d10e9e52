#include "ops/general/geev/kernel_finish.hh"
#include "passes/gpu.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FinishVectors&);
