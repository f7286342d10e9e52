// An item in each SIMD lane: Householder reduction, Q formed in place, and the implicit QL iteration.
#include "ops/eigen/syev/cpu_problem.hh"
#include "simd/householder.hh"
#include "simd/sorted_groups.hh"
#include "simd/sweeps.hh"
#include "simd/tridiagonal.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// The packs of scratch that the groups share.
template <class P>
int64_t shared_packs(int n) {
  return 4 * n + RotatedVectors<RealOf<P>>::size(n);
}

/// Leaves Q in `room` if vectors are wanted, and T in pack `half` of `d` and `e`.
template <int Order, class P, class R>
[[gnu::noinline, gnu::flatten]] Eigenproblem<P, Order> reduce(const ops::Syev& call, Group group, P* room, Twin<R>* d,
                                                              Twin<R>* e, int half) {
  const int n = order_or<Order>(call.a.rows);
  const auto tile = Tile<P>::column_major(room, n);
  const Eigenproblem<P, Order> problem(call, group, tile, R(1));
  R own_d[max_reduced_order];
  R own_e[max_reduced_order];
  P tau[max_reduced_order];
  tridiagonalize(tile, n, own_d, own_e, tau);
  for (int i = 0; i < n; ++i) {
    d[i].of[half] = own_d[i];
    e[i].of[half] = own_e[i];
  }
  if (call.vectors.given()) {
    form_product(tile.from(1, 0), tau, n - 1, tile.from(1, 1), n - 1, n - 1);
    for (int i = 0; i < n; ++i) tile(i, 0) = tile(0, i) = make<P>(R(i == 0 ? 1 : 0));
  }
  return problem;
}

/// Beyond its lane of `orders`, an item is zero. The eigenvalues of that part become infinite, so that they sort last.
template <int Order, class P>
[[gnu::noinline, gnu::flatten]] void decompose(const ops::Syev& call, const Groups& groups, P* scratch,
                                               RealOf<P> orders) {
  using R = RealOf<P>;
  const int n = order_or<Order>(call.a.rows);
  auto* const d = reinterpret_cast<Twin<R>*>(scratch);
  Twin<R>* const e = d + n;
  for (int i = 0; groups.count == 1 && i < 2 * n; ++i) d[i].of[1] = R(0);
  const auto tile = [&](int half) {
    return Tile<P>::column_major(scratch + shared_packs<P>(n) + half * Tile<P>::size(n, n), n);
  };
  const auto first = reduce<Order>(call, groups.of[0], tile(0).data, d, e, 0);
  const auto second = groups.count == 2 ? reduce<Order>(call, groups.of[1], tile(1).data, d, e, 1) : first;
  RotatedVectors<R> vectors(reinterpret_cast<R*>(e + n), n);
  for (int half = 0; call.vectors.given() && half < groups.count; ++half) vectors.take(tile(half), n);
  const Twin<R> unconverged = ql_iteration(d, e, n, vectors);
  _Pragma("GCC unroll 1") for (int half = 0; half < groups.count; ++half) {
    R values[max_reduced_order];
    for (int j = 0; j < n; ++j) values[j] = select(R(j) < orders, d[j].of[half], R(Constants<R>::infinity));
    (half == 0 ? first : second).finish(values, tile(half), unconverged.of[half]);
  }
}

int64_t cycles_of(const ops::Syev& call) {
  const int64_t n = call.order();
  return n * n * (80 + (call.vectors.given() ? 3 * n : n));
}

template <class P, int Order>
void decompose_uniform(const ops::Syev& call, Constant<Order>) {
  const int n = static_cast<int>(call.order());
  for_each_pair<P>(call.a.batch, cycles_of(call), shared_packs<P>(n), Tile<P>::size(n, n),
                   [&](const Groups& groups, P* scratch) { decompose<Order>(call, groups, scratch, RealOf<P>(n)); });
}

template <class P>
void decompose_ragged(const ops::Syev& call) {
  const int n = static_cast<int>(call.order());
  const auto one_kind = [](int64_t /*item*/) { return 0; };
  const int64_t packs = shared_packs<P>(n + 1) + 2 * Tile<P>::size(n + 1, n + 1);
  for_each_sorted_group<P>(call.a, cycles_of(call), packs, one_kind, [&](auto& group) {
    const AnyMatrix a = group.padded_copy(call.a);
    const ops::Syev padded{.a = a,
                           .w = group.room(call.w, a.rows, 1),
                           .vectors = call.vectors.given() ? a : AnyMatrix{},
                           .uplo = call.uplo,
                           .info = group.info()};
    RealOf<P> orders{};
    for (int lane = 0; lane < width_of<P>; ++lane)
      orders.lanes[lane] = static_cast<ElementOf<P>>(call.a.rows_of(group.item(lane)));
    decompose<any_order>(padded, Groups{{group.group(), group.group()}, 1}, group.scratch(), orders);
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
  if (call.a.ragged()) return with_pack(call.dtype(), [&]<class P>(P) { decompose_ragged<P>(call); });
  with_pack_and_order<largest_tiny_order>(call.dtype(), call.order(),
                                          [&]<class P>(P, auto order) { decompose_uniform<P>(call, order); });
}
