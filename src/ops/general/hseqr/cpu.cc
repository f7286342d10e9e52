#include "ops/general/hseqr/cpu_shared_pass.hh"
#include "ops/general/hseqr/kernel_harm.hh"
#include "ops/general/hseqr/kernel_iteration.hh"

template void batchlas::ops::run_shared_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const IterateQr&);
template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::FindHarmed&);
