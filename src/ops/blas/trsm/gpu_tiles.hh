// The tasks of a triangular solve. A tile is the transpose of 64 unknowns of 64 right-hand sides, and the tiles of
// those right-hand sides are a chain. An upper triangle is a lower one when the unknowns are taken from the last.
#pragma once

#include "ops/blas/trsm/gpu_worker.hh"

namespace batchlas::ops::tiles {

template <class T>
class SolveTasks {
 public:
  struct Task {
    int item;
    int chain;  ///< In the item.
    int step;
  };

  explicit SolveTasks(const Trsm& call)
      : call_(call),
        triangles_(FactorBatch<T>::of(call.a, call.conjugate)),
        unknowns_(FactorBatch<T>::of(call.x.transposed())),
        alpha_(call.alpha.as<T>()),
        steps_(tiles_in(call.order())),
        chains_(tiles_in(call.x.cols)) {}

  static Refusal refusal(const gpu::Stream& stream, const Trsm& call) {
    if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
    if (call.order() <= 16) return "the order is not above 16";
    if (!(Item<T>::reaches(call.a) && Item<T>::reaches(call.b) && Item<T>::reaches(call.x)))
      return "an item spans 2^31 entries or more";
    const double tasks = 1.0 * call.x.batch * tiles_in(call.order()) * (tiles_in(call.order()) + tiles_in(call.x.cols));
    return tasks > 0x1p29 ? "it has more than 2^29 tiles" : nullptr;
  }

  BATCHLAS_INLINE int counts() const { return static_cast<int>(call_.x.batch) * chains_; }
  BATCHLAS_INLINE int tasks() const { return counts() * steps_; }
  int busy() const { return tasks(); }
  BATCHLAS_INLINE const Trsm& call() const { return call_; }
  /// Needs `counts()` of them.
  void count_in(gpu::Progress* progress) { progress_ = progress; }
  BATCHLAS_DEVICE gpu::Progress& progress(int item, int chain) const { return progress_[item * chains_ + chain]; }

  BATCHLAS_DEVICE void work(Worker<T>& worker) const {
    worker.run(tasks(), [&](int index) { return run(worker, task(index)); });
  }

  /// A group of chains takes each step before any takes the next.
  BATCHLAS_DEVICE Task task(int index) const {
    const int first = index / (group * steps_) * group;
    const int size = min(counts() - first, int{group});
    const int within = index - first * steps_;
    const int chain = first + within % size;
    return {chain / chains_, chain % chains_, within / size};
  }

  /// A task's tile of `b` or `x`, which is empty outside a ragged item.
  BATCHLAS_DEVICE Region<T> tile_of(const AnyMatrix& x, const Task& task) const {
    const auto n = static_cast<int>(call_.order_of(task.item));
    const int first = first_unknown(task);
    const int sides = static_cast<int>(call_.x.cols_of(task.item)) - task.chain * side;
    return {Item<T>::of(x, task.item).transposed().from(task.chain * side, first), unknowns_.by_rows, min(sides, side),
            first < 0 ? 0 : min(n - first, side), Whole};
  }

  BATCHLAS_DEVICE gpu::Progress* run(const Worker<T>& worker, const Task& task) const {
    const Region<T> c = tile_of(call_.b, task);
    if (c.rows <= 0 || c.cols <= 0) return nullptr;
    const int first = first_unknown(task);
    const bool upper = call_.upper;
    const auto reversed = [&](Item<T> x) { return upper ? x.transposed().upside_down(c.cols).transposed() : x; };
    const Item<T> a = triangles_.item(task.item).from(first, 0);
    const Item<T> corner = reversed(reversed(a.from(0, first)).transposed()).transposed();
    auto& solve = worker.shared.solve;
    gpu::Progress& chain = progress(task.item, task.chain);
    const auto rows = StripMatrix<T>::rectangle(solve.tile, c.rows);
    const int own = worker.block.thread();
    const T diagonal = call_.unit || own >= c.cols ? make<T>(1) : conj_if(call_.conjugate, corner.get(own, own));
    const Operand<T> known{unknowns_, unknowns_.item(task.item).from(task.chain * side, 0), c.rows, &chain};
    const Operand<T> equations{triangles_, a, c.cols, nullptr};
    const Region<T> triangle{corner, triangles_.by_rows, c.cols, c.cols, BelowDiagonal};
    const Depth depth{task.step, static_cast<int>(call_.order_of(task.item)), upper};
    const Warps& warps = worker.warps;
    const bool few = c.rows <= Worker<T>::few;

    if (!few) {
      triangle.prefetch(worker.block);
      worker.template subtract<gpu::Range::Any, false>(rows, c, alpha_, known, equations, depth);
    }
    const StripMatrix<T> l = worker.start_triangle(triangle);
    if (few) worker.subtract_few(rows, c, alpha_, known, equations, depth);
    if (own < side) solve.divisors[own] = Divisor<T>(diagonal);
    worker.block.finish_copies();
    if (few && warps.own < c.rows) {
      substitute<false>(
          warps.lane.team, l, call_.conjugate, c.cols, [&](int k) -> T& { return rows(warps.own, k); },
          [&](int k) { return [divisor = solve.divisors[k]](T value) { return divisor.divide(value); }; });
    } else if (32 * warps.own < c.rows) {
      solve_strips<gpu::Range::Any>(warps.lane, rows, l, call_.conjugate, 32 * warps.own,
                                    [&](T value, int k) { return solve.divisors[k].divide(value); });
    }
    worker.block.sync();
    Region<T> out = tile_of(call_.x, task);
    out.item = reversed(out.item);
    rows.store(warps, out);
    return &chain;
  }

 private:
  BATCHLAS_DEVICE int first_unknown(const Task& task) const {
    return (call_.upper ? tiles_in(call_.order_of(task.item)) - 1 - task.step : task.step) * side;
  }

  Trsm call_;
  FactorBatch<T> triangles_;
  FactorBatch<T> unknowns_;  ///< Transposed.
  T alpha_;
  int steps_;
  int chains_;  ///< Of an item.
  gpu::Progress* progress_ = nullptr;
};

}  // namespace batchlas::ops::tiles
