#include "ops/lu/gesv/kernel_rescue.hh"
#include "passes/cpu_group.hh"
#include "simd/column_sides.hh"

namespace batchlas {

template <simd::Isa, class T>
void ops::rescue_on_cpu(const Gesv& call, int64_t item, const RangeCheck<gpu::RealOf<T>>& range_check, void* matrix) {
  using namespace simd::BATCHLAS_ISA;
  alignas(16) char local_memory[ScaledLuRoom::local_bytes(DType::C128, max_solved_order, 1)];
  SerialGroup group(local_memory);
  if (range_check.template confirmed<T>(group, call, item, true))
    solve_again<T>(group, call, item, {matrix, local_memory, 1});
}

constexpr simd::Isa isa = simd::Isa::BATCHLAS_ISA;
template void ops::rescue_on_cpu<isa, float>(const Gesv&, int64_t, const RangeCheck<float>&, void*);
template void ops::rescue_on_cpu<isa, double>(const Gesv&, int64_t, const RangeCheck<double>&, void*);
template void ops::rescue_on_cpu<isa, gpu::Complex<float>>(const Gesv&, int64_t, const RangeCheck<float>&, void*);
template void ops::rescue_on_cpu<isa, gpu::Complex<double>>(const Gesv&, int64_t, const RangeCheck<double>&, void*);
template void passes::run_groups_on_cpu<isa>(const ops::RetryPass<ops::RetrySolutions>&);

}  // namespace batchlas
