// Solves again, by `ScaledLu`, the items whose fast elimination may have overflowed or underflowed.
#pragma once

#include "batchlas/gpu/rare.hh"
#include "ops/lu/gesv/kernel_range_check.hh"
#include "ops/lu/gesv/kernel_scaled_lu.hh"

namespace batchlas::ops {

/// Writes the `x` and the `info` of a finite item of a call that is not in place. If the item is singular after all, it
/// keeps the step at which it failed. Ends with a barrier.
template <class T, class Group>
BATCHLAS_RARE void solve_again(Group group, const Gesv& call, int64_t item, ScaledLuRoom room) {
  const ScaledLu<T> lu(room, static_cast<int>(call.a.rows_of(item)));
  const EntriesOf<T> a(call.trans == Transpose::NoTrans ? call.a : call.a.transposed(), item);
  // Aᴴ x = b is Aᵀ conj(x) = conj(b).
  const bool conjugate = call.trans == Transpose::ConjTrans;
  const auto side = [&](int64_t row, int64_t col) {
    if (!call.b.given()) return gpu::make<T>(row == col ? 1 : 0);
    return gpu::conj_if(conjugate, passes::get<T>(call.b, {row, col, item}));
  };
  const auto put = [&](int64_t row, int64_t col, T value) {
    passes::put(call.x, {row, col, item}, gpu::conj_if(conjugate, value));
  };
  group.sync();
  const bool regular = lu.factorise(group, a);
  const bool overflows = regular && lu.solve(group, call.x.cols_of(item), side, put);
  if (!regular || overflows) passes::fill_with_nan<T>(call.x, item, group.lane(), group.size());
  if (call.info != nullptr && group.lane() == 0 && (regular || call.info[item] <= 0))
    call.info[item] = regular ? (overflows ? device::out_of_range : 0) : static_cast<int32_t>(call.a.rows_of(item));
  group.sync();
}

/// Calls `retry(number)`, in the whole group, for each number from 0 on that some thread has as its `own`.
template <class Group, class Redo>
BATCHLAS_DEVICE void for_each_claimed(Group& group, int own, const Redo& retry) {
  BATCHLAS_ROLLED
  for (int next = group.max(own); next >= 0; next = group.max(own < next ? own : -1)) retry(next);
}

/// A group pass that follows a driver's factorisation into scratch. It asks a `Job` whether each item must be computed
/// again, and the item's factors then serve as the memory for that. A `Job` has `factors`, `width()`,
/// `needs_retry<T>(group, item)` and `retry<T>(group, item, room)`. On a GPU, each small item is checked by a single
/// thread.
template <class Job>
struct RetryPass {
  static constexpr const char* name = Job::name;
  static constexpr bool real_only = false;

  Job job;
  int items_per_group;

  RetryPass(const Job& job, bool on_gpu) : job(job), items_per_group(on_gpu && job.factors.rows <= 24 ? 64 : 1) {}

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const AnyMatrix& a = job.factors;
    return {a.dtype, (a.batch + items_per_group - 1) / items_per_group, items_per_group > 1 ? items_per_group : a.rows,
            12 * a.rows, ScaledLuRoom::local_bytes(a.dtype, a.rows, job.width())};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const int64_t first = index * items_per_group;
    const auto retry = [&](int number) {
      const int64_t item = first + number;
      job.template retry<T>(group, item,
                            {job.factors.template item<T>(item), group.template local_memory<void>(), job.width()});
    };
    if (Group::width == 1 || items_per_group == 1) {
      if (job.template needs_retry<T>(group, first)) retry(0);
    } else if constexpr (Group::width > 1) {
      OneThread alone;
      BATCHLAS_ROLLED
      for (int base = 0; base < items_per_group; base += group.size()) {
        const int own = base + group.lane();
        const bool present = own < items_per_group && first + own < job.factors.batch;
        for_each_claimed(group, present && job.template needs_retry<T>(alone, first + own) ? own : -1, retry);
      }
    }
  }
};

struct RetrySolutions {
  static constexpr const char* name = "review solutions";

  Gesv call;
  AnyMatrix factors;
  const int32_t* pivots;

  BATCHLAS_INLINE int width() const { return call.x.cols < 8 ? static_cast<int>(call.x.cols) : 8; }

  /// Whatever is not finite reaches the unknown that is solved for last, so that row of X is usually enough to decide.
  template <class T, class Group>
  BATCHLAS_DEVICE bool needs_retry(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(factors.rows_of(item));
    const int64_t cols = call.x.cols_of(item);
    if (n == 0) return false;
    const EntriesOf<T> x(call.x, item);
    const int last = call.trans == Transpose::NoTrans ? 0 : pivots[item * factors.rows] - 1;
    device::Magnitude<R> row;
    BATCHLAS_ROLLED
    for (int64_t col = group.lane(); col < cols; col += group.size()) row.see(x(last, col));
    RangeCheck<R> range_check{PivotRange<R>::of(group, n, EntriesOf<T>(factors, item)), device::joined(group, row)};
    if (range_check.solution.largest != 0 && !range_check.doubtful()) return false;
    range_check.solution = magnitude_of(group, x, n, cols);
    return range_check.doubtful() && range_check.template confirmed<T>(group, call, item, true);
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void retry(const Group& group, int64_t item, const ScaledLuRoom& room) const {
    solve_again<T>(group, call, item, room);
  }
};

}  // namespace batchlas::ops
