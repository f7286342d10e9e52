#include "ops/svd/gebrd/call.hh"
#include "ops/svd/gebrd/kernel_panel.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ReduceGeneralPanel&);

}  // namespace batchlas::passes
