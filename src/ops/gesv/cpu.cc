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
  const int64_t packs = Tile<P>::size(order, order) + sides.scratch_size<P>();
  const int work = (call.in_place ? 3 : 2) * order * order;
  constexpr int together = Lu<P, Order>::together;
  const Lookahead ahead = lookahead_for<P, Order, together>(work).add(call.a).add(call.b).add(call.x);
  for_each_convoy<P, together>(call.a.batch, cycles, packs, ahead, [&](const auto& convoy) {
    const int n = order_or<Order>(order);
    Lu<P, Order> lus[together];
    Lu<P, Order>::factorise(lus, convoy, call.a);
    convoy.each([&](int index, Group group, P* /*scratch*/) {
      if (call.in_place) store<Order, Order>(call.a, group, lus[index].tile());
      if (call.pivots != nullptr) lus[index].store_pivots(call.pivots, group);
      report(call.info, group, lus[index].status().info());
    });

    if (Order != any_order && call.b.cols == 1 && call.trans == Transpose::NoTrans) {
      const auto side = [&](int index) { return lus[index].tile().from(0, n); };
      convoy.each([&](int index, Group group, P* /*scratch*/) {
        load<Order, 1>(call.b, group, side(index));
        lus[index].solve_forwards(side(index), 1);
      });
      convoy.each([&](int index, Group /*group*/, P* /*scratch*/) { lus[index].solve_backwards(side(index), 1); });
      return convoy.each([&](int index, Group group, P* /*scratch*/) {
        sides.finish<Order, 1>(0, 1, group, lus[index].status().failed(), side(index));
      });
    }
    convoy.each([&](int index, Group group, P* /*scratch*/) {
      const Lu<P, Order>& lu = lus[index];
      sides.solve<Order>(group, lu.status().failed(), &lu.tile()(0, n), [&](Tile<P> b, int cols) {
        if (call.trans == Transpose::NoTrans) {
          lu.solve_forwards(b, cols);
          return lu.solve_backwards(b, cols);
        }
        // Aᴴ x = b is Aᵀ conj(x) = conj(b).
        if (call.trans == Transpose::ConjTrans) conjugate(b, n, cols);
        lu.solve_transposed(b, cols);
        if (call.trans == Transpose::ConjTrans) conjugate(b, n, cols);
      });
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
