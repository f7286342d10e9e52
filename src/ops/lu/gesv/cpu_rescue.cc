#include "ops/lu/gesv/kernel_rescue.hh"
#include "passes/cpu_group.hh"
#include "simd/column_sides.hh"

namespace batchlas {

template <simd::Isa, class T>
void ops::rescue_on_cpu(const Gesv& call, int64_t item, const Evidence<gpu::RealOf<T>>& evidence, void* matrix) {
  using namespace simd::BATCHLAS_ISA;
  alignas(16) char notes[ScaledLuRoom::notes_bytes(DType::C128, max_solved_order, 1)];
  ThreadCrew crew(notes);
  if (evidence.template confirmed<T>(crew, call, item, true)) solve_again<T>(crew, call, item, {matrix, notes, 1});
}

constexpr simd::Isa isa = simd::Isa::BATCHLAS_ISA;
template void ops::rescue_on_cpu<isa, float>(const Gesv&, int64_t, const Evidence<float>&, void*);
template void ops::rescue_on_cpu<isa, double>(const Gesv&, int64_t, const Evidence<double>&, void*);
template void ops::rescue_on_cpu<isa, gpu::Complex<float>>(const Gesv&, int64_t, const Evidence<float>&, void*);
template void ops::rescue_on_cpu<isa, gpu::Complex<double>>(const Gesv&, int64_t, const Evidence<double>&, void*);
template void passes::run_crews_on_cpu<isa>(const ops::Review<ops::ReviewSolutions>&);

}  // namespace batchlas
