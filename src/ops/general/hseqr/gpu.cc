#include "passes/gpu.hh"
#include "ops/general/hseqr/gpu_shared_pass.hh"
#include "ops/general/hseqr/kernel_harm.hh"
#include "ops/general/hseqr/kernel_iteration.hh"
#include "ops/general/hseqr/kernel_write.hh"

template void batchlas::ops::run_shared_on_gpu(const gpu::Stream&, const IterateQr&, int);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::KeepBlocks&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::WriteSchur&);
template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::FindHarmed&, const GroupLaunch&);
