#include "ops/tridiagonal/steqr_bdsqr/kernel_iteration.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::Iterate<false>&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::Iterate<true>&);

}  // namespace batchlas::passes
