// An item in each SIMD lane.
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// `value(item)` in the lane of each item.
template <class R, class Value>
R by_lanes(Group group, const Value& value) {
  R pack{};
  for (int lane = 0; lane < R::width; ++lane)
    pack.lanes[lane] = static_cast<ElementOf<R>>(value(group.first + min(lane, group.count - 1)));
  return pack;
}

template <class P>
MaskOf<P> failures(const ops::Solve& call, Group group, Tile<P> factors, int n, MaskOf<P> strays) {
  using R = RealOf<P>;
  if (call.failed != nullptr) return by_lanes<R>(group, [&](int64_t item) { return call.failed[item]; }) != R(0);
  FirstFailure<R> status;
  for (int k = 0; call.checks && k < n; ++k) status.check((size1(factors(k, k)) > R(0)) & is_finite(factors(k, k)));
  report(call.info, group, select(strays, R(ops::bad_pivot), status.info()));
  return status.failed() | strays;
}

/// A caller's factors may be the cause of a solution that is not finite.
template <class P>
void report_overflow(const ops::Solve& call, Group group, Tile<P> factors, MaskOf<P> overflowed) {
  Magnitude<RealOf<P>> given;
  const int n = static_cast<int>(call.order());
  if (call.checks && any(overflowed)) survey(given, factors, n, n);
  report_overflow(call.info, group, overflowed & given.finite());
}

template <class P>
void solve(const ops::Solve& call) {
  using R = RealOf<P>;
  const Sides sides{call.b, call.x, call.in_place};
  const int n = static_cast<int>(call.order());
  const int64_t cycles = n * (40 + 4 * n + call.x.cols * (16 + n));
  const Lookahead ahead =
      Lookahead(width_of<P>, n * (n / 2 + 2 * call.x.cols)).add(call.factors).add(call.b).add(call.x);
  const ops::Solve::Triangle first = call.first();
  const ops::Solve::Triangle second = call.second();
  for_each_group<P>(
      call.x.batch, cycles, Tile<P>::size(n, n) + sides.scratch_size<P>(), ahead, [&](Group group, P* scratch) {
        const auto tile = Tile<P>::column_major(scratch, n);
        move_strided<Direction::Load>(first.held, group, tile, call.cholesky ? Part::Lower : Part::Whole);
        Divisor<P> divisors[max_order];
        R partners[max_order];
        MaskOf<P> strays{};
        for (int k = 0; k < n; ++k) {
          divisors[k] = Divisor<P>(tile(k, k));
          if (call.cholesky) continue;
          // A pivot that rounds in the conversion is far out of range either way.
          const R named =
              by_lanes<R>(group, [&](int64_t item) { return call.pivots[item * n + k]; }) - R(call.first_row);
          const MaskOf<P> stray = (named < R(k)) | (named >= R(n));
          partners[k] = select(stray, R(k), named);
          strays = strays | stray;
        }
        const InverseDiagonal<Divisor<P>> diagonal{divisors};
        const Tile<P> upper = call.cholesky ? tile.transposed() : tile;
        const MaskOf<P> failed = failures(call, group, tile, n, strays);
        OverflowCheck<R> watch;
        sides.solve<any_order>(group, failed, &tile(0, n), [&](Tile<P> b, int cols) {
          if (call.info != nullptr && call.b.given()) survey(watch.sides, b, n, cols);
          for (int k = 0; call.exchanges_first() && k < n - 1; ++k) exchange_named_rows(b, cols, k, partners[k]);
          // conj(A) x = b is A conj(x) = conj(b).
          if (first.conjugate) conjugate(b, n, cols);
          first.unit ? solve_lower<any_order>(tile, UnitDiagonal{}, b, n, cols)
                     : solve_lower<any_order>(tile, diagonal, b, n, cols);
          if (first.conjugate != second.conjugate) conjugate(b, n, cols);
          second.unit ? solve_upper<any_order>(upper, UnitDiagonal{}, b, n, cols)
                      : solve_upper<any_order>(upper, diagonal, b, n, cols);
          if (second.conjugate) conjugate(b, n, cols);
          survey(watch.solution, b, min(n, 1), cols);
          for (int k = n - 2; call.exchanges_last() && k >= 0; --k) exchange_named_rows(b, cols, k, partners[k]);
        });
        report_overflow(call, group, tile, watch.overflowed() & !failed);
      });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::solve_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Solve& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { solve<P>(call); });
}
