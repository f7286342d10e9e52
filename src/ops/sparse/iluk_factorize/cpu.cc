#include "ops/sparse/iluk_factorize/kernel_eliminate.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::IluFactorize&);

}  // namespace batchlas::passes
