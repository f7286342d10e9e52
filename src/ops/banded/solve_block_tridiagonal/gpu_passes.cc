#include "ops/banded/solve_block_tridiagonal/kernel_passes.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::PackBlocks&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::GatherEliminated&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FormComplement&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::GatherNeighbours&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::InterleaveSolutions&);
template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::MergeLevels&, const GroupLaunch&);
