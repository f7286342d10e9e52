#include "passes/cofactors.hh"
#include "passes/conjugation.hh"
#include "passes/cotangents.hh"
#include "passes/degeneracy.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const CoupleVectors&);
template void run_on_gpu(const gpu::Stream&, const StageConjugation&);

template void run_on_gpu(const gpu::Stream&, const ThreadToItem<ClearUnused>&);
template void run_groups_on_gpu(const gpu::Stream&, const ClearUnused&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FailUsed>&);
template void run_groups_on_gpu(const gpu::Stream&, const FailUsed&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindTies>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindTies&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindKinks>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindKinks&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindDependentColumns>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindDependentColumns&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindHardCofactors>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindHardCofactors&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<ScaleConjugation>&);
template void run_groups_on_gpu(const gpu::Stream&, const ScaleConjugation&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<UnscaleConjugation>&);
template void run_groups_on_gpu(const gpu::Stream&, const UnscaleConjugation&, const GroupLaunch&);

}  // namespace batchlas::passes
