// An item in each SIMD lane, left-looking. A lane that has stopped goes on with columns of zeros.
#include "ops/cholesky/pstrf/kernel_panel.hh"
#include "passes/cpu_pivoting.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::semidefinite::Thresholds;

template <class P>
Largest<RealOf<P>> next_pivot(Tile<P> a, int k, int n) {
  Largest<RealOf<P>> largest;
  RealOf<P> row(k - 1);
  for (int i = k; i < n; ++i) largest.see(real(a(i, i)), row = row + RealOf<P>(1));
  return largest;
}

template <class P>
void finish_column(Tile<P> a, int k, int n, MaskOf<P> live) {
  using R = RealOf<P>;
  const SquareRoot<R> root(select(live, real(a(k, k)), R(1)));
  for_halving_blocks<4>(k + 1, n, [&]<int Rows>(Constant<Rows>, int i) {
    Block<P, Rows, 1> block(a.from(i, k));
    block.template subtract<true>(a.from(i, 0), a.from(k, 0).transposed(), k);
    block.for_each([&](int r, int) {
      const P entry = a(i + r, k) = choose(live, block.at[r][0] * root.inverse, P{});
      a(i + r, i + r) = make<P>(real(a(i + r, i + r)) - norm(entry));
    });
  });
  a(k, k) = choose(live, make<P>(root.root), a(k, k));
}

template <class P>
void factorise(const ops::Pstrf& call, Group group, Tile<P> a) {
  using R = RealOf<P>;
  const int n = static_cast<int>(call.order());
  const int steps = static_cast<int>(call.out.cols);
  move_strided<Direction::Load>(call.a, group, a, Part::Lower);
  R pivots[max_order];
  R origins[max_order];
  for (int i = 0; i < n; ++i) origins[i] = R(i + call.first_row);
  Largest<R> pivot = next_pivot(a, 0, n);
  const Thresholds<R> thresholds(call, n, pivot.size);
  R rank{};
  int done = 0;
  for (; done < steps; ++done) {
    const MaskOf<P> live = (rank == R(done)) & thresholds.takes(pivot.size);
    if (!any(live)) break;
    pivots[done] = select(live, pivot.index, R(done));
    exchange_symmetric(a, n, 0, done, pivots[done], true);
    exchange_named_rows(Tile<R>{origins, 1, n}, 1, done, pivots[done]);
    finish_column(a, done, n, live);
    rank = rank + select(live, R(1), R(0));
    pivot = next_pivot(a, done + 1, n);
    group.ahead.advance(n);
  }

  MaskOf<P> failed{};
  for (int i = 0; i < n; ++i) failed = failed | ((rank <= R(i)) & !thresholds.allows(real(a(i, i))));
  const P beyond = choose(failed, not_a_number<P>(), P{});
  for (int j = 0; j < steps; ++j) {
    const MaskOf<P> kept = (rank > R(j)) & !failed;
    for (int i = 0; call.permute && i < j; ++i) a(i, j) = beyond;
    for (int i = j; i < n; ++i) a(i, j) = choose(kept, a(i, j), beyond);
  }
  for (int k = done - 1; call.permute && k >= 0; --k) exchange_named_rows(a, steps, k, pivots[k]);
  if (call.permute) {
    move_strided<Direction::Store>(call.out, group, a, Part::Whole);
  } else if (steps > 0) {
    move_strided<Direction::Store>(call.out.block(0, 0, steps, steps), group, a, Part::Lower);
    move_strided<Direction::Store>(call.out.block(steps, 0, n - steps, steps), group, a.from(steps, 0), Part::Whole);
  }
  store_indices(call.permutation, group, n, [&](int i) { return origins[i]; });
  report(call.ranks, group, rank);
  report(call.info, group, select(failed, rank + R(1), R(0)));
}

template <class P>
void by_lanes(const ops::Pstrf& call) {
  const int n = static_cast<int>(call.order());
  const Lookahead ahead = Lookahead(width_of<P>, 2 * n * n).add(call.a).add(call.out);
  for_each_group<P>(call.a.batch, 100 + n * (100 + n * (12 + n / 8)), Tile<P>::size(n, n), ahead,
                    [&](Group group, P* scratch) { factorise(call, group, Tile<P>::column_major(scratch, n)); });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::pstrf_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Pstrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_lanes<P>(call); });
}

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(
    const ops::semidefinite::FactorPanel&);
