// The triangular solves with incomplete factors. A group takes an item, and its threads share the rows of one level,
// which do not depend on one another.
#pragma once

#include "ops/sparse/iluk_apply/call.hh"
#include "ops/sparse/spmm/kernel_entries.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// Calls `visit(row, j)` for j below `each`, once the rows that `row` depends on are done.
template <class Group, class Visit>
BATCHLAS_DEVICE void by_levels(const Group& group, const AnyIlu& factors, int64_t item, int column, int64_t each,
                               const Visit& visit) {
  const int32_t* const order = factors.schedule.item<int32_t>(item) + column * factors.schedule.ld;
  const int32_t* ends = order + factors.schedule.ld;
  for (int32_t first = 0; first < factors.lu.rows; first = *ends++) {
    const int64_t count = *ends - first;
    for (int64_t task = group.lane(); task < count * each; task += group.size())
      visit(order[first + task % count], task / count);
    group.sync();
  }
}

/// x / y, whatever the size of y.
template <class T>
BATCHLAS_DEVICE T quotient(T x, T y) {
  const device::UnitScale<gpu::RealOf<T>> scale(device::size1(y));
  y = y * scale.factor;
  return x * (gpu::conj(y) * (1 / gpu::norm(y))) * scale.factor;
}

struct SolveByLevels : IluApply {
  static constexpr const char* name = "solve by levels";
  static constexpr bool real_only = false;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {dtype(), x.batch, 16 * x.cols, 4 * factors.lu.values.rows * x.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const SparseItem<T> lu(factors.lu, item);
    const int32_t* const diagonals = factors.schedule.item<int32_t>(item);
    const auto rest = [&](T sum, int32_t first, int32_t end, int64_t col) {
      for (int32_t p = first; p < end; ++p)
        sum = gpu::subtract_product(sum, lu.value(p), passes::get<T>(x, {lu.columns[p], col, item}));
      return sum;
    };
    by_levels(group, factors, item, ForwardOrder, x.cols, [&](int32_t row, int64_t col) {
      passes::put(x, {row, col, item}, rest(passes::get<T>(b, {row, col, item}), lu.offsets[row], diagonals[row], col));
    });
    by_levels(group, factors, item, BackwardOrder, x.cols, [&](int32_t row, int64_t col) {
      const T sum = rest(passes::get<T>(x, {row, col, item}), diagonals[row] + 1, lu.offsets[row + 1], col);
      passes::put(x, {row, col, item}, quotient(sum, lu.value(diagonals[row])));
    });
  }
};

}  // namespace batchlas::ops
