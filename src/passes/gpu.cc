#include "passes/gpu.hh"

#include "passes/diagonals.hh"
#include "passes/gpu_group.hh"
#include "passes/move.hh"
#include "passes/pivots.hh"
#include "passes/spectra.hh"
#include "passes/status.hh"
#include "passes/wide_normalise.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const Rescale&);
template void run_on_gpu(const gpu::Stream&, const TracePivots&);
template void run_on_gpu(const gpu::Stream&, const MergeInfo&);
template void run_on_gpu(const gpu::Stream&, const CheckDiagonal&);

template void run_groups_on_gpu(const gpu::Stream&, const Normalise&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const WideNormalise<false>&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const WideNormalise<true>&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const CopyBand&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const WriteResults&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const NormaliseDiagonals&, const GroupLaunch&);

}  // namespace batchlas::passes
