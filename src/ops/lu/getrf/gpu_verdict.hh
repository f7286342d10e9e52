// The `info` of an item that a block has factorised.
#pragma once

#include "batchlas/gpu/rare.hh"
#include "device/tile_memory.hh"
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/gpu_pivot.hh"
#include "ops/lu/getrf/kernel_range.hh"

namespace batchlas::ops::blocked_lu {

using namespace device;

template <class T, class Factors>
BATCHLAS_RARE bool loses_entries_in(gpu::Team<32> team, EntriesOf<T> a, int n, Factors factors, const int* pivots) {
  return loses_entries(team, a, n, factors, [&](int k) { return pivots[k]; });
}

/// Each warp finds it for itself. `failure` is the first step whose pivot is zero or not finite. If `a` is not null, a
/// square item also fails if its factors lose entries of that.
template <class T, class Factors>
BATCHLAS_DEVICE int verdict(gpu::Team<32> team, int failure, const Factors& factors, int rows, int cols,
                            const int* pivots, const EntriesOf<T>* a) {
  if (failure != 0 || rows == 0) return failure;
  if (rows == cols && a != nullptr) {
    if (__builtin_expect(PivotRange<gpu::RealOf<T>>::of(team, rows, factors).ordinary(), 1)) return 0;
    return loses_entries_in(team, *a, rows, factors, pivots) ? device::out_of_range : 0;
  }
  // What is not finite to the right of the last row's pivot reaches no other.
  bool unbounded = false;
  BATCHLAS_ROLLED
  for (int col = rows + team.lane(); col < cols; col += 32) unbounded |= !lu_panel::is_bounded(factors(rows - 1, col));
  return team.any_in_subgroup(unbounded) ? rows : 0;
}

/// After a barrier, writes the `info` and the pivots. Returns whether the factors are wanted, and else writes NaN.
template <class T>
BATCHLAS_DEVICE bool deliver(gpu::Block block, const Getrf& call, int64_t item, const int* pivots, int info) {
  const auto m = static_cast<int>(call.a.rows_of(item));
  const auto n = static_cast<int>(call.a.cols_of(item));
  block.sync();
  if (call.info != nullptr && block.thread() == 0) call.info[item] = info;
  BATCHLAS_ROLLED
  for (int k = block.thread(); k < min(m, n); k += block.threads())
    call.pivots[item * min(call.a.rows, call.a.cols) + k] = pivots[k] + (call.from_zero ? 0 : 1);
  if (!call.fill || info == 0) return true;
  Item<T>::of(call.out, item).fill_with_nan(block, m, n);
  return false;
}

}  // namespace batchlas::ops::blocked_lu
