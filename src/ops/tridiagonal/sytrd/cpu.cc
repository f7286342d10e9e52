#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd/kernel_panel.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ReduceHermitianPanel&);

}  // namespace batchlas::passes
