#include "ops/svd/gesvd/kernel_revisit.hh"
#include "passes/cpu_group.hh"

template <batchlas::simd::Isa Set>
void batchlas::ops::revisit_on_cpu(const RecomputeGraded& pass) {
  if constexpr (Set == revisit_isa) passes::run_groups_on_cpu<Set>(pass);
}

template void batchlas::ops::revisit_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const RecomputeGraded&);
