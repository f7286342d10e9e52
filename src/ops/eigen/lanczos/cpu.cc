#include "ops/eigen/lanczos/kernel_basis.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ExtendBasis&);

}  // namespace batchlas::passes
