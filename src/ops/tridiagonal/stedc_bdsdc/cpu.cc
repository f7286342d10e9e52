#include "ops/tridiagonal/stedc_bdsdc/steps.hh"
#include "passes/cpu_crew.hh"

template void batchlas::passes::run_crews_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::Deflate&);
