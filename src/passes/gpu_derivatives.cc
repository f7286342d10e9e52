#include "passes/cofactors.hh"
#include "passes/degeneracy.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindTies>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindTies&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindKinks>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindKinks&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindDependentColumns>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindDependentColumns&, const GroupLaunch&);
template void run_on_gpu(const gpu::Stream&, const ThreadToItem<FindHardCofactors>&);
template void run_groups_on_gpu(const gpu::Stream&, const FindHardCofactors&, const GroupLaunch&);

}  // namespace batchlas::passes
