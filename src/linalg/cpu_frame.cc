#include "linalg/kernel_frame.hh"
#include "passes/cpu_group.hh"

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const linalg::SolveFrame&);
