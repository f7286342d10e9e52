#include "ops/tridiagonal/sytrd_sy2sb/kernel_panel.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::InnerProducts&);

}  // namespace batchlas::passes
