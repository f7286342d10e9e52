// An item in each SIMD lane. The factors stay in the cache for the solves.
#include "ops/lu/gesv/kernel_range_check.hh"
#include "ops/lu/getrf/cpu_status.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// It takes the evidence as sums that are NaN if an entry was not finite, so that they stay in registers until then.
/// `room` has space for an item.
template <class P, class R>
[[gnu::noinline, gnu::cold]] void rescue(const ops::Gesv& call, Group group, R least, R largest, R solution, P* room) {
  for (int lane = 0; lane < group.count; ++lane) {
    const auto own = [&](R size) { return Magnitude<ElementOf<P>>{size.lanes[lane], size.lanes[lane] * 0}; };
    const ops::RangeCheck<ElementOf<P>> one{{least.lanes[lane], own(largest)}, own(solution)};
    if (one.doubtful()) ops::rescue_on_cpu<Isa::BATCHLAS_ISA, ScalarOf<P>>(call, group.first + lane, one, room);
  }
}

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
    auto range = pivot_range<RealOf<P>>(n, lu.tile());
    const RealOf<P> info = call.in_place ? checked_info(call.a, group, lu, range) : lu.status().info();
    const MaskOf<P> failed = info != RealOf<P>(0);
    if (call.in_place) store<Order, Order>(call.a, group, lu.tile());
    if (call.pivots != nullptr) lu.store_pivots(call.pivots, group);
    report(call.info, group, info);

    OverflowCheck<RealOf<P>> watch;
    sides.solve<Order>(group, failed, &lu.tile()(0, n), [&](Tile<P> b, int cols) {
      if (call.in_place) survey(watch.sides, b, n, cols);
      if (call.trans == Transpose::NoTrans) {
        lu.solve(b, cols);
      } else {
        // Aᴴ x = b is Aᵀ conj(x) = conj(b).
        if (call.trans == Transpose::ConjTrans) conjugate(b, n, cols);
        lu.solve_transposed(b, cols);
        if (call.trans == Transpose::ConjTrans) conjugate(b, n, cols);
      }
      // The first row of an inverse is found last, so whatever is not finite reaches it.
      call.b.given() ? survey(watch.solution, b, n, cols) : survey(watch.solution, b, min(n, 1), cols);
    });
    if (call.in_place) return report_overflow(call.info, group, watch.overflowed() & !failed);
    if (__builtin_expect(!any(!(range.ordinary() & range.carried(watch.solution))), 1)) return;
    rescue(call, group, range.least, range.entries.largest + range.entries.zero_or_nan,
           watch.solution.largest + watch.solution.zero_or_nan, scratch);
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
