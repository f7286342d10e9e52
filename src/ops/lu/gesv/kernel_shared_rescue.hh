// The rescue of kernel_rescue.hh, for right-hand sides of different items that have been solved with one LU. Each
// column is judged and solved again by itself, so that it changes no bit of its neighbours.
#pragma once

#include "ops/lu/gesv/kernel_rescue.hh"

namespace batchlas::ops {

/// A group takes a run of the columns of all the matrices, and each of its threads judges one column at a time.
struct RetryColumns {
  static constexpr const char* name = "review columns";
  static constexpr bool real_only = false;
  static constexpr int usual_threads = 128;

  Gesv call;  ///< Its `info` is that of the factors. It is cleared for a matrix that is regular after all.
  AnyMatrix factors;
  AnyMatrix rooms;  ///< A matrix of scratch for each group.

  BATCHLAS_INLINE int64_t columns() const { return call.x.cols * call.x.batch; }
  BATCHLAS_INLINE int64_t share() const { return (columns() + rooms.batch - 1) / rooms.batch; }

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {call.dtype(), rooms.batch, usual_threads, share() * (4 + call.order() / 4),
            ScaledLuRoom::local_bytes(call.dtype(), call.order(), 1)};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    const int64_t end = gpu::min((index + 1) * share(), columns());
    OneThread alone;
    RangeCheck<R> own{};
    Known<R> known;
    // The thread's column is at `at`, and its check has the pivots of the matrix `judged`.
    const AnyMatrix walked = AnyMatrix::packed(nullptr, call.dtype(), 1, call.x.cols, call.x.batch);
    const passes::Place step = gpu::place_in(walked, group.size());
    passes::Place at = gpu::place_in(walked, index * share() + group.lane());
    int64_t judged = -1;
    BATCHLAS_ROLLED
    for (int64_t first = index * share(); first < end; first += group.size(), at = gpu::advanced(walked, at, step)) {
      const bool present = first + group.lane() < end;
      if (present && judged != at.item) own.pivots = pivots_of<T>(alone, judged = at.item);
      const bool doubted = present && doubts<T>(own, at);
      for_each_claimed(group, doubted ? group.lane() : -1, [&](int lane) {
        review<T>(group, gpu::place_in(walked, first + lane), known,
                  {rooms.item<T>(index), group.template local_memory<void>(), 1});
      });
    }
  }

 private:
  /// What a group has found out about the last matrix that it reviewed.
  template <class R>
  struct Known {
    int64_t item = -1;
    PivotRange<R> pivots;
    Balance<R> balance{};
    bool factorised = false;
    bool regular = false;
  };

  template <class T, class Group>
  BATCHLAS_DEVICE PivotRange<gpu::RealOf<T>> pivots_of(Group& group, int64_t item) const {
    return PivotRange<gpu::RealOf<T>>::of(group, static_cast<int>(call.order()), EntriesOf<T>(factors, item));
  }

  template <class T, class Group>
  BATCHLAS_DEVICE static auto column_size(Group& group, const AnyMatrix& x, passes::Place at) {
    return magnitude_of(group, EntriesOf<T>(x.block(0, at.col, x.rows, 1), at.item), static_cast<int>(x.rows), 1);
  }

  /// Whatever is not finite reaches the unknown that is solved for last, so that one is usually enough to decide.
  template <class T>
  BATCHLAS_DEVICE bool doubts(RangeCheck<gpu::RealOf<T>>& check, passes::Place at) const {
    at.row = call.trans == Transpose::NoTrans ? 0 : call.pivots[at.item * call.order()] - 1;
    check.solution = {};
    check.solution.see(passes::get<T>(call.x, at));
    if (check.solution.largest != 0 && !check.doubtful()) return false;
    OneThread alone;
    check.solution = column_size<T>(alone, call.x, at);
    return check.doubtful();
  }

  template <class T, class Group>
  BATCHLAS_RARE void review(Group& group, passes::Place at, Known<gpu::RealOf<T>>& known, ScaledLuRoom room) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(call.order());
    const EntriesOf<T> a(call.trans == Transpose::NoTrans ? call.a : call.a.transposed(), at.item);
    if (known.item != at.item) known = {at.item, pivots_of<T>(group, at.item), Balance<R>::of(group, a, n)};
    const RangeCheck<R> check{known.pivots, column_size<T>(group, call.x, at)};
    if (!check.confirmed_by(known.balance, column_size<T>(group, call.b, at).finite())) return;
    const ScaledLu<T> lu(room, n);
    group.sync();
    if (!known.factorised) {
      known.regular = lu.factorise(group, a);
      known.factorised = true;
      // Every group that comes here for this matrix writes the same.
      if (group.lane() == 0 && (known.regular || call.info[at.item] <= 0)) call.info[at.item] = known.regular ? 0 : n;
    }
    // Aᴴ x = b is Aᵀ conj(x) = conj(b).
    const bool conjugate = call.trans == Transpose::ConjTrans;
    const auto side = [&](int64_t row, int64_t /*col*/) {
      return gpu::conj_if(conjugate, passes::get<T>(call.b, {row, at.col, at.item}));
    };
    const auto put = [&](int64_t row, int64_t /*col*/, T value) {
      passes::put(call.x, {row, at.col, at.item}, gpu::conj_if(conjugate, value));
    };
    if (known.regular) {
      lu.solve(group, 1, side, put);
    } else {
      passes::fill_with_nan<T>(call.x.block(0, at.col, n, 1), at.item, group.lane(), group.size());
    }
    group.sync();
  }
};

}  // namespace batchlas::ops
