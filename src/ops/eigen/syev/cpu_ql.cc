// An item in each SIMD lane: Householder reduction, Q formed in place, and the implicit QL iteration.
#include "ops/eigen/syev/cpu_problem.hh"
#include "simd/ql.hh"
#include "simd/tridiagonal.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void decompose(const ops::Syev& call) {
  using R = RealOf<P>;
  const int n = static_cast<int>(call.a.rows);
  const int rows = call.vectors.given() ? n : 0;
  const int cycles = n * n * (80 + n + 2 * rows);
  for_each_group<P>(call.a.batch, cycles, Tile<P>::size(n, n), Lookahead(0, 0), [&](Group group, P* scratch) {
    const auto tile = Tile<P>::column_major(scratch, n);
    const Eigenproblem<P, any_order> problem(call, group, tile, R(1));
    R d[max_reduced_order];
    R e[max_reduced_order];
    P tau[max_reduced_order];
    tridiagonalize(tile, n, d, e, tau);
    if (rows > 0) form_reduction(tile, n, tau);
    problem.finish(d, tile, ql_iteration(d, e, n, tile, rows));
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::syev_lanes_ql<batchlas::simd::Isa::BATCHLAS_ISA>(const Syev& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { decompose<P>(call); });
}
