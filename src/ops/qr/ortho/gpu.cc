#include "passes/gpu.hh"

#include "ops/qr/ortho/kernel_lengths.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::TrackColumnLengths&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::Shift&);
