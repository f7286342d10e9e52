#include "passes/gpu.hh"
#include "ops/general/trsyl/kernel_functions.hh"
#include "ops/general/trsyl/kernel_sylvester.hh"
#include "passes/alone.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

/// A lane takes four entries of a row at a time.
template <class C>
BATCHLAS_DEVICE void subtract_tile(const BlockGroup& group, Packed<C> c, Packed<C> a, Packed<C> b, int rows, int cols,
                                   int depth) {
  constexpr int tile = device::TriangularEquation<gpu::RealOf<C>>::tile;
  constexpr int run = 4;
  const int row = group.team_lane() % tile;
  if (row >= rows) return;
  BATCHLAS_ROLLED
  for (int col = group.team_lane() / tile * run; col < cols; col += BlockGroup::width / tile * run) {
    C sums[run] = {};
    BATCHLAS_UNROLL_BY(2)
    for (int k = 0; k < depth; ++k) {
      const C left = a(row, k);
      BATCHLAS_UNROLL
      for (int j = 0; j < run; ++j) sums[j] = gpu::add_product(sums[j], left, b(k, gpu::min(col + j, cols - 1)));
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < run; ++j) {
      if (col + j < cols) c(row, col + j) = c(row, col + j) - sums[j];
    }
  }
}

/// An item that one thread can hold is a single tile.
template <class C>
BATCHLAS_DEVICE void subtract_tile(const AloneGroup& /*group*/, Packed<C> /*c*/, Packed<C> /*a*/, Packed<C> /*b*/,
                                   int /*rows*/, int /*cols*/, int /*depth*/) {
  constexpr int tile = device::TriangularEquation<gpu::RealOf<C>>::tile;
  static_assert(AloneGroup::most_bytes < tile * tile * sizeof(C));
}

template <class Group, class R>
BATCHLAS_DEVICE bool solved(Group& group, const device::TriangularEquation<R>& equation) {
  return equation.solve(group);
}

template void run_on_gpu(const gpu::Stream&, const ops::RootsOfNumbers&);
template void run_on_gpu(const gpu::Stream&, const Alone<ops::SolveSylvester>&);
template void run_on_gpu(const gpu::Stream&, const Alone<ops::SchurFunction>&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::SolveSylvester&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::SchurFunction&, const GroupLaunch&);

}  // namespace batchlas::passes
