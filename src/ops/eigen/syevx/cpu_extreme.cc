// One extreme eigenpair of an item in each SIMD lane.
#include "device/lowest_pair.hh"
#include "ops/eigen/syev/cpu_problem.hh"
#include "ops/eigen/syevx/call.hh"
#include "simd/householder.hh"
#include "simd/tridiagonal.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void find_pair(const ops::Syevx& call) {
  using R = RealOf<P>;
  const ops::Syev whole = call.as_syev();
  const auto n = static_cast<int>(call.order());
  for_each_group<P>(call.w.batch, n * n * (20 + n), Tile<P>::size(n, n), Lookahead(0, 0), [&](Group group, P* scratch) {
    const auto tile = Tile<P>::column_major(scratch, n);
    const Eigenproblem<P, any_order> problem(whole, group, tile, R(call.largest ? -1 : 1));
    R d[max_reduced_order];
    R e[max_reduced_order];
    P tau[max_reduced_order];
    tridiagonalize(tile, n, d, e, tau);
    const auto entry_of = [](R* entries) { return [=](int i) -> R& { return entries[i]; }; };
    const LowestPair<R> pair(ElementOf<P>{}, n, entry_of(d), entry_of(e));
    P vector[max_reduced_order];
    if (call.vectors.given()) {
      R z[max_reduced_order];
      const R inverse = pair.vector(entry_of(d), entry_of(e), entry_of(z));
      for (int i = 0; i < n; ++i) vector[i] = make<P>(z[i] * inverse);
      for (int k = n - 2; k >= 0; --k)
        reflect(tile.from(k + 1, k), tau[k], Tile<P>{vector + k + 1, 1, n}, n - k - 1, 1);
    }
    R value = pair.value();
    problem.finish(&value, Tile<P>{vector, 1, n}, R(0), 1);
    report(call.counts, group, select(problem.finite(), R(1), R(0)));
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::syevx_lanes_extreme<batchlas::simd::Isa::BATCHLAS_ISA>(const Syevx& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { find_pair<P>(call); });
}
