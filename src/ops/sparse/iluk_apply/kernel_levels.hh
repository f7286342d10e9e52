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

/// The rows of one item's factors. `entry(column)` reads the vector that is being solved for.
template <class T>
struct IluRows {
  SparseItem<T> lu;
  const int32_t* diagonals;

  BATCHLAS_DEVICE IluRows(const AnyIlu& factors, int64_t item)
      : lu(factors.lu, item), diagonals(factors.schedule.item<int32_t>(item)) {}

  /// Entry `row` of the solution with L, from that of the right-hand side.
  template <class Entry>
  BATCHLAS_DEVICE T forward(int32_t row, T sum, const Entry& entry) const {
    for (int32_t p = lu.offsets[row], end = diagonals[row]; p < end; ++p)
      sum = gpu::subtract_product(sum, lu.value(p), entry(lu.columns[p]));
    return sum;
  }

  /// The same with U times `scale`.
  template <class Entry>
  BATCHLAS_DEVICE T backward(int32_t row, T sum, const Entry& entry, gpu::RealOf<T> scale = 1) const {
    const int32_t diagonal = diagonals[row];
    const T pivot = lu.value(diagonal) * scale;
    for (int32_t p = lu.offsets[row + 1] - 1; p > diagonal; --p)
      sum = gpu::subtract_product(sum, lu.value(p) * scale, entry(lu.columns[p]));
    return quotient(sum, pivot);
  }
};

struct SolveByLevels : IluApply {
  static constexpr const char* name = "solve by levels";
  static constexpr bool real_only = false;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {dtype(), x.batch, 16 * x.cols, 4 * factors.lu.values.rows * x.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const IluRows<T> rows(factors, item);
    const auto column = [&](int64_t col) { return [&, col](int32_t i) { return passes::get<T>(x, {i, col, item}); }; };
    by_levels(group, factors, item, ForwardOrder, x.cols, [&](int32_t row, int64_t col) {
      passes::put(x, {row, col, item}, rows.forward(row, passes::get<T>(b, {row, col, item}), column(col)));
    });
    by_levels(group, factors, item, BackwardOrder, x.cols, [&](int32_t row, int64_t col) {
      passes::put(x, {row, col, item}, rows.backward(row, column(col)(row), column(col)));
    });
  }
};

}  // namespace batchlas::ops
