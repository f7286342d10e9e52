#include "ops/blas/gemm/call.hh"
#include "ops/general/trsyl/kernel_functions.hh"
#include "ops/general/trsyl/kernel_sylvester.hh"
#include "passes/cpu_group.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class C>
void subtract_tile(const SerialGroup& /*group*/, Packed<C> c, Packed<C> a, Packed<C> b, int rows, int cols, int depth) {
  const auto view = [](Packed<C> part, int height, int width) {
    return AnyMatrix{part.data, sizeof(C) == 8 ? DType::C64 : DType::C128, height, width, 1, 1, part.ld, 0};
  };
  const AnyMatrix sums = view(c, rows, cols);
  ops::product_micro<Isa::BATCHLAS_ISA>(
      {.a = view(a, rows, depth), .b = view(b, depth, cols), .c = sums, .out = sums, .alpha = {-1}, .beta = {1}}, {});
}

/// Every pass shares this one copy.
template <class R>
[[gnu::noinline]] bool solved(SerialGroup& group, const TriangularEquation<R> equation) {
  return equation.solve(group);
}

}  // namespace batchlas::simd::BATCHLAS_ISA

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::SolveSylvester&);
template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::SchurFunction&);
