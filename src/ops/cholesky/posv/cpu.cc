// An item in each SIMD lane. The factor stays in the cache for the solves.
#include "ops/cholesky/posv/call.hh"
#include "simd/cholesky.hh"
#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P, int Order>
void factor_and_solve(const ops::Posv& call, Constant<Order>) {
  const AnyMatrix a = as_lower(call.a, call.uplo);
  const Sides sides{call.b, call.x, call.in_place};
  const int order = static_cast<int>(a.rows);
  const int64_t cycles = order * (60 + order * (4 + order / 8 + call.b.cols));
  const int64_t packs = Tile<P>::size(order, order) + sides.scratch_size<P>();
  const int work = (call.in_place ? 3 : 2) * order * order / 2;
  const Lookahead ahead = lookahead_for<P, Order>(work).add(a).add(call.b).add(call.x);
  for_each_group<P>(a.batch, cycles, packs, ahead, [&](Group group, P* scratch) {
    const int n = order_or<Order>(order);
    const auto tile = Tile<P>::column_major(scratch, n);
    RealOf<P> inverses[capacity<Order>];
    load<Order, Order, Part::Lower>(a, group, tile);
    const auto status = cholesky<Order>(tile, n, inverses, group.ahead);
    report(call.info, group, status.info());
    if (call.in_place) store<Order, Order, Part::Lower>(a, group, tile);

    // Lᴴ x = y is Lᵀ conj(x) = conj(y), and an upper triangle gave the factor of conj(A).
    const InverseDiagonal<RealOf<P>> diagonal{inverses};
    OverflowCheck<RealOf<P>> watch;
    sides.solve<Order>(group, status.failed(), &tile(0, n), [&](Tile<P> b, int cols) {
      survey(watch.sides, b, n, cols);
      if (call.uplo == Uplo::Upper) conjugate(b, n, cols);
      solve_lower<Order>(tile, diagonal, b, n, cols);
      conjugate(b, n, cols);
      solve_upper<Order>(tile.transposed(), diagonal, b, n, cols);
      if (call.uplo == Uplo::Lower) conjugate(b, n, cols);
      survey(watch.solution, b, min(n, 1), cols);  // Whatever is not finite reaches the unknown that is found last.
    });
    report_overflow(call.info, group, watch.overflowed() & !status.failed());
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::posv_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Posv& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack_and_order<largest_fixed_order>(call.dtype(), call.order(),
                                           [&]<class P>(P, auto order) { factor_and_solve<P>(call, order); });
}
