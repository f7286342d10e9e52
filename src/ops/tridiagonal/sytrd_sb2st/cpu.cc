#include "ops/tridiagonal/sytrd_sb2st/kernel_chase.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ChaseBulges&);

}  // namespace batchlas::passes
