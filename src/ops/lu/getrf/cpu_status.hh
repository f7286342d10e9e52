// Whether the factors that a CPU kernel holds lose entries of their items, which must still be where they were.
#pragma once

#include "ops/lu/getrf/kernel_range.hh"
#include "simd/columns.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Of the square `factors(row, col)`, for each lane.
template <class R, class Factors>
BATCHLAS_INLINE ops::PivotRange<R> pivot_range(int n, const Factors& factors) {
  ops::PivotRange<R> range;
  for (int k = 0; k < n; ++k) range.see(factors(k, k), factors(k, n - 1));
  return range;
}

/// Of one item's regular and square factors.
template <class P, class Factors, class Partner>
BATCHLAS_INLINE bool loses_entries(const AnyMatrix& a, int64_t item, int n, const Factors& factors,
                                   const Partner& partner) {
  ops::OneThread alone;
  return !pivot_range<ElementOf<P>>(n, factors).ordinary() &&
         ops::loses_entries(alone, ops::EntriesOf<ScalarOf<P>>(a, item), n, factors, partner);
}

/// Fails the lanes that lose entries, among those that have no `info` yet. The pivots count from 0.
template <class P>
[[gnu::noinline, gnu::cold]] RealOf<P> fail_lanes_that_lose_entries(const AnyMatrix& a, Group group, Tile<P> factors,
                                                                    const RealOf<P>* pivots, RealOf<P> info) {
  const auto n = static_cast<int>(a.rows);
  for (int lane = 0; lane < width_of<P>; ++lane) {
    const auto entry = [&](int i, int j) { return in_lane(factors(i, j), lane); };
    const auto partner = [&](int k) { return static_cast<int>(pivots[k].lanes[lane]); };
    if (info.lanes[lane] == 0 && loses_entries<P>(a, group.first + min(lane, group.count - 1), n, entry, partner))
      info.lanes[lane] = out_of_range;
  }
  return info;
}

/// The `info` of each lane of a square `Lu`.
template <class Lu, class R>
BATCHLAS_INLINE R checked_info(const AnyMatrix& a, Group group, const Lu& lu, ops::PivotRange<R> range) {
  const R info = lu.status().info();
  if (__builtin_expect(!any(!range.ordinary()), 1)) return info;
  // A copy, so that the address of the factorisation does not escape and force it out of the registers.
  R pivots[max_order];
  for (int k = 0; k < lu.steps(); ++k) pivots[k] = lu.pivot(k);
  return fail_lanes_that_lose_entries(a, group, lu.tile(), pivots, info);
}

template <class P>
BATCHLAS_INLINE ops::PivotRange<ElementOf<P>> pivot_range(const Columns<P>& factors) {
  return pivot_range<ElementOf<P>>(factors.rows(), [&](int i, int j) { return factors.get(i, j); });
}

/// The pivots count from 0.
template <class P>
[[gnu::noinline]] bool loses_entries(const AnyMatrix& a, int64_t item, const Columns<P>& factors,
                                     const int32_t* pivots) {
  const auto entry = [&](int i, int j) { return factors.get(i, j); };
  return loses_entries<P>(a, item, factors.rows(), entry, [&](int k) { return pivots[k]; });
}

}  // namespace batchlas::simd::BATCHLAS_ISA
