#include "passes/gpu.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Tear>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::SortPoles>&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::Deflate&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FindRoots<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FindRoots<true>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::RecomputeZ<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::RecomputeZ<true>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FormVectors<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FormVectors<true>>&);

}  // namespace batchlas::passes
