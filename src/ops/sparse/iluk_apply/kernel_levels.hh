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

/// One triangle of an item's factors: L, or U times `scale`.
template <class T>
struct IluTriangle {
  SparseItem<T> lu;
  const int32_t* diagonals;
  bool is_lower;
  gpu::RealOf<T> scale;

  BATCHLAS_DEVICE IluTriangle(const AnyIlu& factors, int64_t item, bool is_lower, gpu::RealOf<T> scale = 1)
      : lu(factors.lu, item),
        diagonals(factors.schedule.item<int32_t>(item)),
        is_lower(is_lower),
        scale(is_lower ? 1 : scale) {}

  /// A row's entries beside the diagonal are taken from the outside inwards, so that the newest unknown comes last.
  BATCHLAS_DEVICE int32_t outermost(int32_t row) const { return is_lower ? lu.offsets[row] : lu.offsets[row + 1] - 1; }
  BATCHLAS_DEVICE int32_t step() const { return is_lower ? 1 : -1; }
  BATCHLAS_DEVICE T value(int32_t p) const { return lu.value(p) * scale; }

  /// `sum`, less the products of entries `p` up to the diagonal with the unknowns, which `entry(column)` reads.
  template <class Entry>
  BATCHLAS_DEVICE T reduced(T sum, int32_t p, int32_t diagonal, const Entry& entry) const {
    for (; p != diagonal; p += step()) sum = gpu::subtract_product(sum, value(p), entry(lu.columns[p]));
    return sum;
  }

  /// The unknown of a row, from its right-hand side.
  template <class Entry>
  BATCHLAS_DEVICE T solved(int32_t row, T side, const Entry& entry) const {
    const T sum = reduced(side, outermost(row), diagonals[row], entry);
    return is_lower ? sum : device::Divisor<T>(value(diagonals[row])).divide(sum);
  }
};

/// A solve with one triangle and one vector. Each thread of a group first fetches a row, whatever its level, so that a
/// level then waits only for the unknowns, and not for a chain of loads.
template <class T>
class LevelSweep {
 public:
  BATCHLAS_DEVICE LevelSweep(const AnyIlu& factors, int64_t item, bool is_lower, gpu::RealOf<T> scale = 1)
      : triangle_(factors, item, is_lower, scale),
        n_(static_cast<int32_t>(factors.lu.rows)),
        order_(triangle_.diagonals + (is_lower ? ForwardOrder : BackwardOrder) * factors.schedule.ld),
        ends_(order_ + factors.schedule.ld) {}

  /// Moves on to the level of the row that comes `first`-th, and returns where that ends.
  BATCHLAS_DEVICE int32_t seek(int32_t first) {
    while (*ends_ <= first) ++ends_;
    return *ends_;
  }

  /// Solves the rows that come `first`-th to before `stop`-th, of which there is at most one for each thread.
  template <class Group, class Side, class Entry, class Put>
  BATCHLAS_DEVICE void take(const Group& group, int32_t first, int32_t stop, const Side& side, const Entry& entry,
                            const Put& put) {
    constexpr int most_held = sizeof(T) == 16 ? 4 : 6;
    const int32_t task = first + gpu::min(group.lane(), stop - first);
    const int32_t row = order_[gpu::min(task, stop - 1)];
    const int32_t diagonal = triangle_.diagonals[row];
    int32_t p = triangle_.outermost(row);
    T values[most_held];
    int32_t columns[most_held];
    BATCHLAS_UNROLL
    for (int k = 0; k < most_held; ++k) {
      values[k] = triangle_.value(p);
      columns[k] = p == diagonal ? -1 : triangle_.lu.columns[p];
      p += p == diagonal ? 0 : triangle_.step();
    }
    const device::Divisor<T> pivot(triangle_.value(diagonal));
    T sum = task < stop ? side(row) : T{};
    for (int32_t end = seek(first);; ++ends_) {
      const int32_t next_end = end < stop ? ends_[1] : n_;
      if (task >= first && task < gpu::min(end, stop)) {
        T unknowns[most_held];
        BATCHLAS_UNROLL
        for (int k = 0; k < most_held; ++k) unknowns[k] = columns[k] < 0 ? T{} : entry(columns[k]);
        BATCHLAS_UNROLL
        for (int k = 0; k < most_held; ++k) {
          if (columns[k] >= 0) sum = gpu::subtract_product(sum, values[k], unknowns[k]);
        }
        sum = triangle_.reduced(sum, p, diagonal, entry);
        put(row, triangle_.is_lower ? sum : pivot.divide(sum));
      }
      group.sync();
      if (end >= stop) return;
      first = end;
      end = next_end;
    }
  }

 private:
  IluTriangle<T> triangle_;
  int32_t n_;
  const int32_t* order_;
  const int32_t* ends_;
};

struct SolveByLevels : IluApply {
  static constexpr const char* name = "solve by levels";
  static constexpr bool real_only = false;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {dtype(), x.batch, x.cols == 1 ? 64 : 16 * x.cols, 4 * factors.lu.values.rows * x.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto column = [&](const AnyMatrix& a, int64_t col) {
      return [&a, col, item](int32_t row) { return passes::get<T>(a, {row, col, item}); };
    };
    BATCHLAS_ROLLED
    for (int half = 0; half < 2; ++half) {
      const AnyMatrix& sides = half == 0 ? b : x;
      if (Group::width > 1 && x.cols == 1) {
        LevelSweep<T> sweep(factors, item, half == 0);
        for (int64_t first = 0; first < x.rows; first += group.size()) {
          sweep.take(group, static_cast<int32_t>(first), static_cast<int32_t>(gpu::min(first + group.size(), x.rows)),
                     column(sides, 0), column(x, 0),
                     [&](int32_t row, T value) { passes::put(x, {row, 0, item}, value); });
        }
        continue;
      }
      const IluTriangle<T> triangle(factors, item, half == 0);
      by_levels(group, factors, item, half == 0 ? ForwardOrder : BackwardOrder, x.cols, [&](int32_t row, int64_t col) {
        passes::put(x, {row, col, item}, triangle.solved(row, column(sides, col)(row), column(x, col)));
      });
    }
  }
};

}  // namespace batchlas::ops
