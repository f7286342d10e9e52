#include "ops/auxiliary/cond/call.hh"
#include "passes/cpu_crew.hh"

template void batchlas::passes::run_crews_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(
    const ops::Review<ops::MultiplyPivots>&);
