// The tasks of a left-looking Cholesky factorisation. They go column by column, and in each column the diagonal tiles
// of all items come first. The tiles of a row are finished from left to right, so one count says how many are.
#pragma once

#include "ops/blas/trsm/gpu_tiles.hh"
#include "ops/cholesky/potrf/call.hh"

namespace batchlas::ops::tiles {

template <class T>
class FactorTasks {
 public:
  struct Task {
    int item;
    int row;
    int col;
  };

  explicit FactorTasks(const Potrf& call)
      : call_(call.lower()), factors_(FactorBatch<T>::of(call_.out, true)), tiles_(tiles_in(call.order())) {}

  static Refusal refusal(const gpu::Stream& stream, const Potrf& call) {
    return SolveTasks<T>::refusal(stream, {.a = call.a, .b = call.a, .x = call.out, .alpha = {1}});
  }

  int counts() const { return static_cast<int>(call_.a.batch) * tiles_ + counts_for(call_.a.batch); }
  BATCHLAS_INLINE int tasks() const { return static_cast<int>(call_.a.batch) * (tiles_ * (tiles_ + 1) / 2); }
  /// Those of a column of tiles, or more where a task's product is long enough to look ahead.
  int busy() const { return tasks() / static_cast<int>(least(tiles_, 10)); }
  /// Needs `counts()` of them.
  void count_in(gpu::Progress* progress) {
    progress_ = progress;
    failures_ = reinterpret_cast<int32_t*>(progress + call_.a.batch * tiles_);
  }

  BATCHLAS_DEVICE void work(Worker<T>& worker) const {
    worker.run(tasks(), [&](int index) { return run(worker, index, [](const auto&...) {}); });
  }

  /// Waits until an item that is not empty is factorised, and returns its `info`.
  BATCHLAS_DEVICE int await(const Worker<T>& worker, int item) const {
    const int tiles = tiles_in(call_.a.rows_of(item));
    worker.await(progress(item, tiles - 1), tiles);
    return failures_[item];
  }

  /// Calls `follow(task, tile, rows)` while the finished tile is in shared memory.
  template <class Follow>
  BATCHLAS_DEVICE gpu::Progress* run(const Worker<T>& worker, int index, const Follow& follow) const {
    const Task task = task_of(index);
    const auto n = static_cast<int>(call_.a.rows_of(task.item));
    if (n == 0 && task.row == 0 && worker.leads(0)) report(task, 0);
    if (task.row * side >= n) return nullptr;
    const bool diagonal = task.row == task.col;
    const int top = task.row * side;
    const int left = task.col * side;
    const Item<T> l = factors_.item(task.item);
    const Region<T> out{l.from(top, left), factors_.by_rows, min(n - top, side), min(n - left, side),
                        diagonal ? WithDiagonal : Whole};
    Region<T> c = out;
    c.item = Item<T>::of(call_.a, task.item).from(top, left);
    auto& solve = worker.shared.solve;
    const Warps& warps = worker.warps;
    gpu::Progress& row = progress(task.item, task.row);
    const gpu::Progress& above = progress(task.item, task.col);
    const auto triangle = StripMatrix<T>::triangle(solve.triangle, out.cols);
    const auto rectangle = StripMatrix<T>::rectangle(solve.tile, out.rows);
    const StripMatrix<T> x = diagonal ? triangle : rectangle;

    worker.template subtract<gpu::Range::Moderate, true>(
        x, c, make<T>(1), {factors_, l.from(top, 0), out.rows, &row},
        {factors_, l.from(left, 0), out.cols, diagonal ? nullptr : &above}, {task.col, n, false});
    if (call_.fill) x.clear_mirror(warps, l.from(left, top), out);
    if (diagonal) {
      const int before = task.col > 0 && worker.leads(0) ? failures_[task.item] : 0;
      worker.block.sync();
      const int failure = factor_strips(worker.block, warps, triangle, out.rows, solve.inverses);
      if (worker.leads(0)) report(task, before != 0 || failure == 0 ? before : top + failure);
    } else {
      worker.await(above, task.col + 1);
      const Item<T> corner = l.from(left, left);
      worker.start_triangle({corner, factors_.by_rows, side, side, BelowDiagonal});
      if (const int own = worker.block.thread(); own < side)
        solve.inverses[own] = reciprocal(real(corner.get(own, own)));
      worker.block.finish_copies();
      if (32 * warps.own < out.rows) {
        solve_strips<gpu::Range::Moderate>(warps.lane, rectangle, StripMatrix<T>::triangle(solve.triangle, side), true,
                                           32 * warps.own, [&](T value, int k) { return value * solve.inverses[k]; });
      }
      worker.block.sync();
    }
    x.store(warps, out);
    follow(task, x, out.rows);
    if (call_.fill && left + side >= n) {
      // This is the item's last task.
      worker.block.sync();
      if (failures_[task.item] != 0) l.fill_with_nan(worker.block, n, n);
    }
    return &row;
  }

 private:
  BATCHLAS_DEVICE Task task_of(int index) const {
    const int each = tiles_ * (tiles_ + 1) / 2;
    const int first = index / each / group * group;
    const int items = min(static_cast<int>(call_.a.batch) - first, int{group});
    int within = index - first * each;
    int col = 0;
    for (; within >= items * (tiles_ - col); ++col) within -= items * (tiles_ - col);
    if (within < items) return {first + within, col, col};
    const int below = tiles_ - col - 1;
    return {first + (within - items) / below, col + 1 + (within - items) % below, col};
  }

  BATCHLAS_DEVICE gpu::Progress& progress(int item, int row) const { return progress_[item * tiles_ + row]; }

  BATCHLAS_DEVICE void report(const Task& task, int failure) const {
    failures_[task.item] = failure;
    if (call_.info != nullptr) call_.info[task.item] = failure;
  }

  Potrf call_;  ///< On the lower triangle.
  FactorBatch<T> factors_;
  int tiles_;
  gpu::Progress* progress_ = nullptr;
  int32_t* failures_ = nullptr;  ///< Each item's `info` so far.
};

}  // namespace batchlas::ops::tiles
