// An item in each SIMD lane.
#include "ops/cholesky/potrf/call.hh"
#include "simd/cholesky.hh"
#include "simd/transfer.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Writes zeros above the factor's diagonal, and NaN throughout the lanes that failed.
template <class P>
void fill(Tile<P> factor, int n, MaskOf<P> failed) {
  const P above = choose(failed, not_a_number<P>(), P{});
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < j; ++i) factor(i, j) = above;
  }
  if (!any(failed)) return;
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) factor(i, j) = choose(failed, above, factor(i, j));
  }
}

template <class P, int Order>
void factor(const ops::Potrf& call, Constant<Order>) {
  const AnyMatrix a = as_lower(call.a, call.uplo);
  const AnyMatrix out = as_lower(call.out, call.uplo);
  const int order = static_cast<int>(a.rows);
  const int cycles = order * (40 + order * (4 + order / 8));
  const Lookahead ahead = lookahead_for<P, Order>(3 * order * order / 2).add(a).add(out);
  for_each_group<P>(a.batch, cycles, Tile<P>::size(order, order), ahead, [&](Group group, P* scratch) {
    const int n = order_or<Order>(order);
    const auto tile = Tile<P>::column_major(scratch, n);
    RealOf<P> inverses[capacity<Order>];
    load<Order, Order, Part::Lower>(a, group, tile);
    const auto status = cholesky<Order>(tile, n, inverses, group.ahead);
    report(call.info, group, status.info());
    if (!call.fill) return store<Order, Order, Part::Lower>(out, group, tile);
    fill(tile, n, status.failed());
    store<Order, Order>(out, group, tile);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::potrf_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Potrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack_and_order<largest_fixed_order>(call.dtype(), call.order(),
                                           [&]<class P>(P, auto order) { factor<P>(call, order); });
}
