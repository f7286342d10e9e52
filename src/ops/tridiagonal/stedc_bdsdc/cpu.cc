#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "passes/cpu_group.hh"

/// A step is a few neighbouring values of a merge.
template <batchlas::simd::Isa, class Pass>
void batchlas::ops::run_level_on_cpu(const Pass& pass) {
  using namespace simd::BATCHLAS_ISA;
  constexpr int together = 16;
  const int size = pass.size();
  const int64_t runs = (size + together - 1) / together;
  const auto run = [&]<class R>(R) {
    for_each_range({pass.values.batch * runs, together * (40 + 4 * size), 0}, [&](int64_t begin, int64_t end, void*) {
      const Pass own = pass;
      for (int64_t step = begin; step < end; ++step) {
        passes::Place at{step % runs * together, 0, step / runs};
        if constexpr (requires { own.template run<R, OneLane, together>(at); }) {
          own.template run<R, OneLane, together>(at);
        } else {
          for (const int64_t last = min<int64_t>(at.row + together, size); at.row < last; ++at.row)
            own.template run<R>(at);
        }
      }
    });
  };
  pass.values.dtype == DType::F32 ? run(float{}) : run(double{});
}

namespace batchlas {

template void passes::run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::Deflate&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const SortPoles&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FindRoots<false>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FindRoots<true>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const RecomputeZ<false>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const RecomputeZ<true>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FormVectors<false>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FormVectors<true>&);

}  // namespace batchlas
