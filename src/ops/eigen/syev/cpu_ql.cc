// An item in each SIMD lane: Householder reduction, Q formed in place, and the implicit QL iteration.
#include "ops/eigen/syev/cpu_problem.hh"
#include "simd/ql.hh"
#include "simd/sorted_groups.hh"
#include "simd/tridiagonal.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Beyond its lane of `orders`, an item is zero. The eigenvalues of that part become infinite, so that they sort last.
template <class P>
[[gnu::noinline, gnu::flatten]] void decompose(const ops::Syev& call, Group group, P* scratch, RealOf<P> orders) {
  using R = RealOf<P>;
  const int n = static_cast<int>(call.a.rows);
  const int rows = call.vectors.given() ? n : 0;
  const auto tile = Tile<P>::column_major(scratch, n);
  const Eigenproblem<P, any_order> problem(call, group, tile, R(1));
  R d[max_reduced_order];
  R e[max_reduced_order];
  P tau[max_reduced_order];
  tridiagonalize(tile, n, d, e, tau);
  if (rows > 0) form_reduction(tile, n, tau);
  const R unconverged = ql_iteration(d, e, n, tile, rows);
  for (int j = 0; j < n; ++j) d[j] = select(R(j) < orders, d[j], R(Constants<R>::infinity));
  problem.finish(d, tile, unconverged);
}

int64_t cycles_of(const ops::Syev& call) {
  const int64_t n = call.order();
  return n * n * (80 + (call.vectors.given() ? 3 * n : n));
}

template <class P>
void decompose_uniform(const ops::Syev& call) {
  const int n = static_cast<int>(call.order());
  for_each_group<P>(call.a.batch, cycles_of(call), Tile<P>::size(n, n), Lookahead(0, 0),
                    [&](Group group, P* scratch) { decompose(call, group, scratch, RealOf<P>(n)); });
}

template <class P>
void decompose_ragged(const ops::Syev& call) {
  const int n = static_cast<int>(call.order());
  const auto one_kind = [](int64_t /*item*/) { return 0; };
  for_each_sorted_group<P>(call.a, cycles_of(call), 2 * Tile<P>::size(n + 1, n + 1), one_kind, [&](auto& group) {
    const AnyMatrix a = group.padded_copy(call.a);
    const ops::Syev padded{.a = a,
                           .w = group.room(call.w, a.rows, 1),
                           .vectors = call.vectors.given() ? a : AnyMatrix{},
                           .uplo = call.uplo,
                           .info = group.info()};
    RealOf<P> orders{};
    for (int lane = 0; lane < width_of<P>; ++lane)
      orders.lanes[lane] = static_cast<ElementOf<P>>(call.a.rows_of(group.item(lane)));
    decompose(padded, group.group(), group.scratch(), orders);
    for (int lane = 0; lane < group.count(); ++lane) {
      const int64_t order = call.a.rows_of(group.item(lane));
      group.template deliver<ElementOf<P>>(padded.w, lane, order, 1, call.w);
      group.template deliver<ScalarOf<P>>(a, lane, order, order, call.vectors);
    }
    group.deliver_info(call.info);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::syev_lanes_ql<batchlas::simd::Isa::BATCHLAS_ISA>(const Syev& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(),
            [&]<class P>(P) { call.a.ragged() ? decompose_ragged<P>(call) : decompose_uniform<P>(call); });
}
