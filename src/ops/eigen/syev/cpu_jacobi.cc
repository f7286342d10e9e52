// An item in each SIMD lane: cyclic Jacobi, until the slowest lane has converged.
#include "batchlas/device/detail/jacobi.hh"
#include "ops/eigen/syev/cpu_problem.hh"
#include "simd/sweeps.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P, int Order>
void decompose(const ops::Syev& call, Constant<Order>) {
  using R = RealOf<P>;
  const int order = static_cast<int>(call.a.rows);
  const int cycles = order * order * (150 + 15 * order);
  for_each_group<P>(call.a.batch, cycles, 2 * Tile<P>::size(order, order), Lookahead(0, 0),
                    [&](Group group, P* scratch) {
                      const int n = order_or<Order>(order);
                      const auto a = Tile<P>::column_major(scratch, n);
                      const auto z = a.from(0, n);
                      const Eigenproblem<P, Order> problem(call, group, a, R(Constants<R>::headroom));
                      R d[capacity<Order>];
                      for (int j = 0; j < n; ++j) {
                        d[j] = real(a(j, j));
                        for (int i = 0; i < n; ++i) z(i, j) = make<P>(R(i == j ? 1 : 0));
                      }
                      const bool vectors = call.vectors.given();
                      const auto rotate = [&](int p, int q, const Rotation<P>& rotation) {
                        if (vectors) rotate_columns(z, n, p, q, rotation);
                      };
                      MaskOf<P> working{};
                      for (int sweep = 0; sweep < jacobi_sweep_limit; ++sweep) {
                        working = jacobi_sweep<P>(n, d, a, rotate);
                        if (!any(working)) break;
                      }
                      problem.finish(d, z, select(working, R(1), R(0)));
                    });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::syev_lanes_jacobi<batchlas::simd::Isa::BATCHLAS_ISA>(const Syev& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack_and_order<4>(call.dtype(), call.order(), [&]<class P>(P, auto order) { decompose<P>(call, order); });
}
