#include "ops/svd/gesvd/kernel_phases.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::FindPeaks&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ChoosePhases&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::CollectVectors&);

}  // namespace batchlas::passes
