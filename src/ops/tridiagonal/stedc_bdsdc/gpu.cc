#include "passes/gpu.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Tear>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::SortPoles>&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::Deflate&, const CrewBlocks&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FindRoots<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FindRoots<true>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Reweigh<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Reweigh<true>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FormVectors<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FormVectors<true>>&);

}  // namespace batchlas::passes
