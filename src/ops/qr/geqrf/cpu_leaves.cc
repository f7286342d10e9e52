#include "ops/qr/geqrf/kernel_leaves.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::FillLeaves&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::CollectLeaves&);

}  // namespace batchlas::passes
