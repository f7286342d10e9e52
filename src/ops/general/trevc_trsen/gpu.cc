#include "passes/gpu.hh"
#include "ops/general/hseqr/gpu_shared_pass.hh"
#include "ops/general/trevc_trsen/kernel_reorder.hh"
#include "ops/general/trevc_trsen/kernel_substitute.hh"

template void batchlas::ops::run_shared_on_gpu(const gpu::Stream&, const Reorder&, int);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::MarkValues&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::Reverse&);
template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::SubstitutePanel&, const GroupLaunch&);
