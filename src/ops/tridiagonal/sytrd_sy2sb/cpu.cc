#include "ops/tridiagonal/sytrd_sy2sb/steps.hh"
#include "ops/tridiagonal/sytrd_sy2sb/steps_panel.hh"
#include "passes/cpu_crew.hh"

namespace batchlas::passes {

template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ChaseBulges&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::InnerProducts&);

}  // namespace batchlas::passes
