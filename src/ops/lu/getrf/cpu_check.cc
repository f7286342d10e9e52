#include "ops/lu/getrf/steps_range.hh"
#include "passes/cpu_crew.hh"

template void batchlas::passes::run_crews_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::CheckMultipliers&);
