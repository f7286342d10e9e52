#include "ops/general/hseqr/cpu_shared_pass.hh"
#include "ops/general/trevc_trsen/kernel_reorder.hh"
#include "ops/general/trevc_trsen/kernel_substitute.hh"

template void batchlas::ops::run_shared_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const Reorder&);
template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::SubstitutePanel&);
