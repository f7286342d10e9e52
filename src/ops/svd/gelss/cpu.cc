#include "ops/svd/gelss/kernel_sides.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::CopySides&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::SumResiduals&);

}  // namespace batchlas::passes
