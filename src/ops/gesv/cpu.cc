// An item in each SIMD lane. The factors stay in the cache for the solves.
#include "ops/gesv/call.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P, int Order>
void factor_and_solve(const ops::Gesv& call, Constant<Order>) {
  const Sides sides{call.b, call.x, call.in_place};
  const int order = static_cast<int>(call.a.rows);
  const int64_t cycles = order * (80 + order * (12 + order / 6 + call.x.cols));
  const int64_t packs = Lu<P, Order>::size(order, order) + sides.scratch_size<P>();
  const int work = (Lu<P, Order>::effort + (call.in_place ? 2 : 1)) * order * order;
  const Lookahead ahead = lookahead_for<P, Order>(work).add(call.a).add(call.b).add(call.x);
  for_each_group<P>(call.a.batch, cycles, packs, ahead, [&](Group group, P* scratch) {
    const int n = order_or<Order>(order);
    const Lu<P, Order> lu(call.a, group, scratch);
    if (call.in_place) store<Order, Order>(call.a, group, lu.tile());
    if (call.pivots != nullptr) lu.store_pivots(call.pivots, group);
    report(call.info, group, lu.status().info());

    sides.solve<Order>(group, lu.status().failed(), &lu.tile()(0, n), [&](Tile<P> b, int cols) {
      if (call.trans == Transpose::NoTrans) return lu.solve(b, cols);
      // Aᴴ x = b is Aᵀ conj(x) = conj(b).
      if (call.trans == Transpose::ConjTrans) conjugate(b, n, cols);
      lu.solve_transposed(b, cols);
      if (call.trans == Transpose::ConjTrans) conjugate(b, n, cols);
    });
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gesv_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Gesv& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack_and_order<largest_fixed_order>(call.dtype(), call.order(),
                                           [&]<class P>(P, auto order) { factor_and_solve<P>(call, order); });
}
