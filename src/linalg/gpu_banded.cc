#include "linalg/kernel_banded.hh"
#include "passes/gpu.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const linalg::BandProduct&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const linalg::BandOuterProduct&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const linalg::FindZeroDivisor&);
