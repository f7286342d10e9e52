#include "passes/gpu.hh"

#include "c/kernel_pointers.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const c::MoveListed&);
