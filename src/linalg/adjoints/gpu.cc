#include "passes/gpu.hh"

#include "linalg/adjoints/kernel_inverse.hh"
#include "linalg/adjoints/kernel_norms.hh"
#include "linalg/adjoints/kernel_spectra.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

using namespace adjoints;

template void run_on_gpu(const gpu::Stream&, const SumColumns&);
template void run_on_gpu(const gpu::Stream&, const FreePhases&);
template void run_on_gpu(const gpu::Stream&, const SizeMarked&);

template void run_on_gpu(const gpu::Stream&, const EntryPass<Add>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<Scale>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<Choose>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<Dots>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<UnitFactor>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<CoupleVectors>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<CoupleAcrossCut>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<JudgeCut>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<InvertKept>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<FindTurns>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<WeighByDifferences>&);
template void run_on_gpu(const gpu::Stream&, const EntryPass<WeighSigns>&);

template void run_on_gpu(const gpu::Stream&, const ThreadToItem<ClearUnused>&);
template void run_groups_on_gpu(const gpu::Stream&, const ClearUnused&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FailUsed>&);
template void run_groups_on_gpu(const gpu::Stream&, const FailUsed&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<ScaleConjugation>&);
template void run_groups_on_gpu(const gpu::Stream&, const ScaleConjugation&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<UnscaleConjugation>&);
template void run_groups_on_gpu(const gpu::Stream&, const UnscaleConjugation&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FinishCofactors>&);
template void run_groups_on_gpu(const gpu::Stream&, const FinishCofactors&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FrobeniusFactors>&);
template void run_groups_on_gpu(const gpu::Stream&, const FrobeniusFactors&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<MarkExtremeColumn>&);
template void run_groups_on_gpu(const gpu::Stream&, const MarkExtremeColumn&, const GroupLaunch&);

}  // namespace batchlas::passes
