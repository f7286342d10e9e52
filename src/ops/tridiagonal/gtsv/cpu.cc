// An item in each SIMD lane.
#include "ops/tridiagonal/gtsv/call.hh"
#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void solve(const ops::Gtsv& call) {
  const Sides sides{call.b, call.x, call.in_place};
  const int n = static_cast<int>(call.order());
  const Lookahead ahead =
      Lookahead(width_of<P>, n * (3 + 2 * call.x.cols)).add(call.dl).add(call.d).add(call.du).add(call.b);
  const int64_t packs = Tile<P>::size(n, 5) + sides.scratch_size<P>();
  for_each_group<P>(call.x.batch, n * (50 + 30 * call.x.cols), packs, ahead, [&](Group group, P* scratch) {
    const auto tile = Tile<P>::column_major(scratch, n);
    load<any_order, any_order>(call.dl, group, tile);
    load<any_order, any_order>(call.d, group, tile.from(0, 1));
    load<any_order, any_order>(call.du, group, tile.from(0, 2));
    const TridiagonalLu<P, Consecutive<P>> lu{
        {&tile(0, 0)}, {&tile(0, 1)}, {&tile(0, 2)}, {&tile(0, 3)}, {&tile(0, 4)}};
    FirstFailure<RealOf<P>> status;
    lu.factorise(lu.multipliers, lu.pivots, lu.firsts, n, [&](int, MaskOf<P> sound) { status.check(sound); });
    report(call.info, group, status.info());
    sides.solve<any_order>(group, status.failed(), &tile(0, 5), [&](Tile<P> b, int cols) {
      for (int j = 0; j < cols; ++j) {
        const Consecutive<P> side{&b(0, j)};
        report_overflow(call.info, group, lu.solve(side, side, n) & !status.failed());
      }
    });
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gtsv_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Gtsv& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { solve<P>(call); });
}
