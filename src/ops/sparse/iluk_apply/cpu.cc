#include "ops/sparse/iluk_apply/kernel_levels.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::SolveByLevels&);

}  // namespace batchlas::passes
