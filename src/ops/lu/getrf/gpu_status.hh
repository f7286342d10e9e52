// The `info` of an LU factorisation that is in shared memory.
#pragma once

#include "batchlas/device/detail/lu.hh"
#include "batchlas/gpu/rare.hh"
#include "ops/lu/getrf/kernel_range.hh"

namespace batchlas::ops {

/// The `info` of a square item, in a subgroup where some item is not ordinary. If `a` is not null, an item that is
/// `doubted` also fails if its factors lose entries of its `item`.
template <class Team, class T>
BATCHLAS_RARE int examine(Team team, device::LuMatrix<T> lu, const AnyMatrix* a, int64_t item, bool doubted) {
  const int info = device::first_failure(team, lu);
  if (a == nullptr) return info;
  const auto partner = [&](int k) { return lu.pivots[k] - 1; };
  const int n = doubted && info == 0 ? lu.rows : 0;
  return loses_entries(team, EntriesOf<T>(*a, doubted ? item : 0), n, lu.a, partner) ? device::out_of_range : info;
}

template <class T>
struct LuStatus {
  PivotRange<gpu::RealOf<T>> range;  ///< Of a square item, without `checks_range`.
  int info = 0;

  /// With `checks_range`, a square item also fails if its factors lose entries of `item` of `a`, which may lie beyond
  /// the batch.
  template <class Team>
  BATCHLAS_DEVICE LuStatus(const Team& team, const device::LuMatrix<T>& lu, bool checks_range, const AnyMatrix& a,
                           int64_t item) {
    if (lu.rows != lu.cols) {
      info = device::first_failure(team, lu);
      return;
    }
    range = PivotRange<gpu::RealOf<T>>::share_of(team, lu.steps, lu.a);
    if (__builtin_expect(checks_range && !team.any_in_subgroup(!range.moderate()), 1)) return;
    range = range.in(team);
    const bool doubted = item < a.batch && !range.ordinary();
    if (__builtin_expect(team.any_in_subgroup(doubted), 0))
      info = examine(team, lu, checks_range ? &a : nullptr, item, doubted);
  }
};

}  // namespace batchlas::ops
