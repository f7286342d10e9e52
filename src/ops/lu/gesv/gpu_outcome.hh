// What a block makes of a system that it has factorised and solved.
#pragma once

#include "ops/lu/gesv/gpu_rescue.hh"
#include "ops/lu/getrf/gpu_verdict.hh"

namespace batchlas::ops::blocked_lu {

template <class T>
struct Outcome {
  using R = RealOf<T>;
  RangeCheck<R> range_check;  ///< Of a call that is not in place.
  bool solved;                ///< Else the item's X is already what it should be.

  /// Writes the `info` and the pivots, after a barrier that ends the reads of A and B. `given` is as for `verdict`.
  template <class Factors, class Solution>
  BATCHLAS_DEVICE Outcome(gpu::Block block, const Gesv& call, int64_t item, int failure, const Factors& factors,
                          const int* pivots, const EntriesOf<T>& given, const Solution& x) {
    const auto team = block.team<32>();
    const auto n = static_cast<int>(call.a.rows_of(item));
    const auto cols = static_cast<int>(call.x.cols_of(item));
    Magnitude<R> solution;
    BATCHLAS_ROLLED
    for (int col = 0; col < cols; ++col) {
      BATCHLAS_ROLLED
      for (int row = team.lane(); row < n; row += 32) solution.see(x(row, col));
    }
    range_check.solution = joined(team, solution);
    if (!call.in_place) range_check.pivots = PivotRange<R>::of(team, n, factors);
    const int info = verdict(team, failure, factors, n, n, pivots, call.in_place ? &given : nullptr);
    solved = info == 0;
    const bool overflowed = call.in_place && solved && !range_check.solution.finite() &&
                            magnitude_of(team, EntriesOf<T>(call.b, item), n, cols).finite();
    block.sync();
    if (call.info != nullptr && block.thread() == 0) call.info[item] = overflowed ? out_of_range : info;
    BATCHLAS_ROLLED
    for (int k = block.thread(); call.pivots != nullptr && k < n; k += block.threads())
      call.pivots[item * call.order() + k] = pivots[k] + 1;
    if (!solved && !call.in_place) Item<T>::of(call.x, item).fill_with_nan(block, n, cols);
  }
};

}  // namespace batchlas::ops::blocked_lu
