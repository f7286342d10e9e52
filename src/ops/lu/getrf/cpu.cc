// An item in each SIMD lane.
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/cpu_status.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
[[gnu::noinline]] void fill_with_nan(Tile<P> factors, int rows, int cols, MaskOf<P> failed) {
  if (!any(failed)) return;
  for (int j = 0; j < cols; ++j) {
    for (int i = 0; i < rows; ++i) factors(i, j) = choose(failed, not_a_number<P>(), factors(i, j));
  }
}

template <class P, int Order>
void factor(const ops::Getrf& call, Constant<Order>) {
  const int rows = static_cast<int>(call.a.rows);
  const int cols = static_cast<int>(call.a.cols);
  const int cycles = min(rows, cols) * (60 + rows * cols / 6) + 12 * rows * cols;
  const Lookahead ahead = lookahead_for<P, Order>((2 + Lu<P, Order>::effort) * rows * cols).add(call.a).add(call.out);
  for_each_group<P>(call.a.batch, cycles, Lu<P, Order>::size(rows, cols), ahead, [&](Group group, P* scratch) {
    const Lu<P, Order> lu(call.a, group, scratch);
    RealOf<P> info = lu.status().info();
    if (call.checks_range && rows == cols)
      info = checked_info(call.a, group, lu, pivot_range<RealOf<P>>(lu.steps(), lu.tile()));
    if (call.fill) fill_with_nan(lu.tile(), rows, cols, info != RealOf<P>(0));
    store<Order, Order>(call.out, group, lu.tile());
    lu.store_pivots(call.pivots, group, call.from_zero ? 0 : 1);
    report(call.info, group, info);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::getrf_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Getrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  const int64_t square = call.a.rows == call.a.cols ? call.a.rows : any_order;
  with_pack_and_order<largest_fixed_order>(call.dtype(), square,
                                           [&]<class P>(P, auto order) { factor<P>(call, order); });
}
