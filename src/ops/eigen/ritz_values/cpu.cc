#include "ops/eigen/ritz_values/kernel_quotients.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::RayleighQuotients&);

}  // namespace batchlas::passes
