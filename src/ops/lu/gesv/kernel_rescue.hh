// Does again, by `ScaledLu`, the items whose fast elimination is in doubt.
#pragma once

#include "batchlas/gpu/rare.hh"
#include "ops/lu/gesv/kernel_range_check.hh"
#include "ops/lu/gesv/kernel_scaled_lu.hh"

namespace batchlas::ops {

/// Writes the `x` and the `info` of a finite item of a call that is not in place. If the item is singular after all, it
/// keeps the step at which it failed. Ends with a barrier.
template <class T, class Crew>
BATCHLAS_RARE void solve_again(Crew crew, const Gesv& call, int64_t item, ScaledLuRoom room) {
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
  crew.sync();
  const bool regular = lu.factorise(crew, a);
  const bool overflows = regular && lu.solve(crew, call.x.cols_of(item), side, put);
  if (!regular || overflows) passes::spoil<T>(call.x, item, crew.lane(), crew.size());
  if (call.info != nullptr && crew.lane() == 0 && (regular || call.info[item] <= 0))
    call.info[item] = regular ? (overflows ? device::out_of_range : 0) : static_cast<int32_t>(call.a.rows_of(item));
  crew.sync();
}

/// Calls `redo(number)`, in the whole crew, for each number from 0 on that some thread has as its `own`.
template <class Crew, class Redo>
BATCHLAS_DEVICE void for_each_claimed(Crew& crew, int own, const Redo& redo) {
  BATCHLAS_ROLLED
  for (int next = crew.max(own); next >= 0; next = crew.max(own < next ? own : -1)) redo(next);
}

/// A crew pass that has a `Job` look at each item after a driver has factorised it into scratch, which then serves as
/// the room to do it again. A `Job` has `factors`, `width()`, `look<T>(group, item)`, which tells whether to do that,
/// and `redo<T>(crew, item, room)`. On a GPU each thread looks at a small item of its own.
template <class Job>
struct Review {
  static constexpr const char* name = Job::name;
  static constexpr bool real_only = false;

  Job job;
  int items_per_crew;

  Review(const Job& job, bool on_gpu) : job(job), items_per_crew(on_gpu && job.factors.rows <= 24 ? 64 : 1) {}

  BATCHLAS_INLINE passes::CrewNeeds needs() const {
    const AnyMatrix& a = job.factors;
    return {a.dtype, (a.batch + items_per_crew - 1) / items_per_crew, items_per_crew > 1 ? items_per_crew : a.rows,
            12 * a.rows, ScaledLuRoom::notes_bytes(a.dtype, a.rows, job.width())};
  }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t index) const {
    const int64_t first = index * items_per_crew;
    const auto redo = [&](int number) {
      const int64_t item = first + number;
      job.template redo<T>(crew, item, {job.factors.template item<T>(item), crew.template notes<void>(), job.width()});
    };
    if (Crew::width == 1 || items_per_crew == 1) {
      if (job.template look<T>(crew, first)) redo(0);
    } else if constexpr (Crew::width > 1) {
      OneThread alone;
      BATCHLAS_ROLLED
      for (int base = 0; base < items_per_crew; base += crew.size()) {
        const int own = base + crew.lane();
        const bool present = own < items_per_crew && first + own < job.factors.batch;
        for_each_claimed(crew, present && job.template look<T>(alone, first + own) ? own : -1, redo);
      }
    }
  }
};

struct ReviewSolutions {
  static constexpr const char* name = "review solutions";

  Gesv call;
  AnyMatrix factors;
  const int32_t* pivots;

  BATCHLAS_INLINE int width() const { return call.x.cols < 8 ? static_cast<int>(call.x.cols) : 8; }

  /// Whatever is not finite reaches the unknown that is found last, so its row mostly settles the matter.
  template <class T, class Group>
  BATCHLAS_DEVICE bool look(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(factors.rows_of(item));
    const int64_t cols = call.x.cols_of(item);
    if (n == 0) return false;
    const EntriesOf<T> x(call.x, item);
    const int last = call.trans == Transpose::NoTrans ? 0 : pivots[item * factors.rows] - 1;
    device::Magnitude<R> row;
    BATCHLAS_ROLLED
    for (int64_t col = group.lane(); col < cols; col += group.size()) row.see(x(last, col));
    Evidence<R> evidence{PivotRange<R>::of(group, n, EntriesOf<T>(factors, item)), device::joined(group, row)};
    if (evidence.solution.largest != 0 && !evidence.doubtful()) return false;
    evidence.solution = magnitude_of(group, x, n, cols);
    return evidence.doubtful() && evidence.template confirmed<T>(group, call, item, true);
  }

  template <class T, class Crew>
  BATCHLAS_DEVICE void redo(const Crew& crew, int64_t item, const ScaledLuRoom& room) const {
    solve_again<T>(crew, call, item, room);
  }
};

}  // namespace batchlas::ops
