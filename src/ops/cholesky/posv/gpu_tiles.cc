// The tasks of the factorisation and of both triangular solves, in one launch. A few right-hand sides
// are solved for forwards by the factorisation's own tasks, which have the tiles at hand.
#include "ops/cholesky/potrf/gpu_tiles.hh"

#include "device/overflow.hh"
#include "ops/cholesky/posv/call.hh"

namespace batchlas::ops {
namespace {

using namespace tiles;

template <class T>
class SystemTasks {
 public:
  /// The scratch holds the factors unless they overwrite A, and what the factorisation makes of a few right-hand sides.
  static Refusal launch(const gpu::Stream& stream, const Posv& call, select::Scratch& scratch) {
    if (const Refusal refusal = SolveTasks<T>::refusal(stream, {.a = call.a, .b = call.b, .x = call.x, .alpha = {1}}))
      return refusal;
    const int64_t batch = call.a.batch;
    const int64_t n = call.order();
    const int64_t ld = round_up(static_cast<int>(n), 32 / sizeof(T));
    const int64_t factor_entries = call.in_place ? 0 : batch * ld * n;
    const bool few = call.x.cols <= Worker<T>::few;
    const AnyMatrix a = call.uplo == Uplo::Upper ? call.a.transposed() : call.a;
    AnyMatrix l = a;
    if (!call.in_place) {
      l.data = scratch.data;
      l.inc = 1;
      l.ld = ld;
      l.stride = ld * n;
      if (!Item<T>::reaches(l)) return "an item spans 2^31 entries or more";
    }
    T* const after = scratch.data == nullptr ? nullptr : static_cast<T*>(scratch.data) + factor_entries;
    const AnyMatrix y = few ? AnyMatrix::packed(after, a.dtype, n, call.x.cols, batch) : call.x;
    const int64_t bytes = (factor_entries + (few ? gpu::entries(y) : 0)) * int64_t{sizeof(T)};
    constexpr int64_t line = sizeof(gpu::Progress);
    return tiles::launch<T>(stream, SystemTasks(call, a, l, y, few), scratch, (bytes + line - 1) / line * line);
  }

  BATCHLAS_INLINE int tasks() const { return factors_.tasks() + forward_tasks_ + sweeps_[1].tasks(); }
  int busy() const { return factors_.busy() + forward_tasks_ + sweeps_[1].counts(); }
  int counts() const { return factors_.counts() + 2 * sweeps_[0].counts() + counts_for(sweeps_[0].call().x.batch); }

  void count_in(gpu::Progress* progress) {
    factors_.count_in(progress);
    progress += factors_.counts();
    for (SolveTasks<T>& sweep : sweeps_) {
      sweep.count_in(progress);
      progress += sweep.counts();
    }
    spoilt_ = reinterpret_cast<int32_t*>(progress);
  }

  BATCHLAS_DEVICE void work(Worker<T>& worker) const {
    worker.run(factors_.tasks(), [&](int index) {
      return factors_.run(worker, index, [&](const auto& task, StripMatrix<T> tile, int rows) {
        if (forward_tasks_ == 0) eliminate(worker, task, tile, rows);
      });
    });
    worker.run(tasks() - factors_.tasks(), [&](int index) { return solve(worker, index); });
  }

 private:
  using Task = typename SolveTasks<T>::Task;

  /// The lower triangle of `a` is the conjugate of an upper one.
  SystemTasks(const Posv& call, const AnyMatrix& a, const AnyMatrix& l, const AnyMatrix& y, bool few)
      : factors_({.a = a, .out = l, .info = call.info}),
        sweeps_{SolveTasks<T>({.a = l, .b = call.b, .x = call.x, .alpha = {1}, .conjugate = call.uplo == Uplo::Upper}),
                SolveTasks<T>({.a = l.transposed(),
                               .b = y,
                               .x = call.x,
                               .alpha = {1},
                               .upper = true,
                               .conjugate = call.uplo == Uplo::Lower})},
        info_(call.info),
        in_place_(call.in_place),
        forward_tasks_(few ? 0 : sweeps_[0].tasks()) {}

  /// A warp solves for one right-hand side with a tile of the diagonal, or subtracts another tile's part from it.
  BATCHLAS_DEVICE void eliminate(const Worker<T>& worker, const typename FactorTasks<T>::Task& task,
                                 StripMatrix<T> tile, int rows) const {
    const Trsm& call = sweeps_[0].call();
    const auto team = worker.warps.lane.team;
    const int col = worker.warps.own;
    if (col >= call.x.cols_of(task.item)) return;
    const Item<T> y = Item<T>::of(sweeps_[1].call().b, task.item).from(team.lane(), col);
    const Item<T> b = task.col == 0 ? Item<T>::of(call.b, task.item).from(team.lane(), col) : y;
    T own[2];
    Magnitude<RealOf<T>> seen;
    BATCHLAS_UNROLL
    for (int half = 0; half < 2; ++half) {
      own[half] = 32 * half + team.lane() < rows ? b.get(task.row * side + 32 * half, 0) : T{};
      seen.see(own[half]);
    }
    auto& solve = worker.shared.solve;
    if (task.row == task.col) {
      T* const vector = solve.tile + col * side;
      vector[team.lane()] = own[0];
      vector[team.lane() + 32] = own[1];
      team.sync();
      substitute<false>(
          team, tile, call.conjugate, rows, [&](int k) -> T& { return vector[k]; },
          [&](int k) { return [inverse = solve.inverses[k]](T value) { return value * inverse; }; });
      own[0] = vector[team.lane()];
      own[1] = vector[team.lane() + 32];
    } else {
      const T known[2] = {y.get(task.col * side, 0), y.get(task.col * side + 32, 0)};
      BATCHLAS_ROLLED
      for (int first = 0; first < side; first += block_side) {
        const StripRow<T> entries[2] = {tile.row_of(tile.strip(first), min(team.lane(), rows - 1)),
                                        tile.row_of(tile.strip(first), min(team.lane() + 32, rows - 1))};
        BATCHLAS_UNROLL
        for (int k = 0; k < block_side; ++k) {
          const T found = team.broadcast(choose(first < 32, known[0], known[1]), first % 32 + k);
          own[0] = subtract_product(own[0], conj_if(call.conjugate, entries[0][k]), found);
          own[1] = subtract_product(own[1], conj_if(call.conjugate, entries[1][k]), found);
        }
      }
    }
    BATCHLAS_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (32 * half + team.lane() < rows) y.put(task.row * side + 32 * half, 0, own[half]);
    }
    if (task.col == 0 && !seen.finite()) spoilt_[task.item] = 1;
  }

  BATCHLAS_DEVICE gpu::Progress* solve(const Worker<T>& worker, int index) const {
    const bool back = index >= forward_tasks_;
    const SolveTasks<T>& sweep = sweeps_[back ? 1 : 0];
    const Task task = sweep.task(back ? index - forward_tasks_ : index);
    const Region<T> b = sweep.tile_of(back ? sweep.call().x : sweep.call().b, task);
    if (b.rows <= 0 || b.cols <= 0) return nullptr;
    if (factors_.await(worker, task.item) != 0) {
      if (!in_place_ && back) b.item.fill_with_nan(worker.block, b.rows, b.cols);
      return nullptr;
    }
    const int steps = tiles_in(sweep.call().order_of(task.item));
    if (back) {
      if (forward_tasks_ > 0) worker.await(sweeps_[0].progress(task.item, task.chain), steps);
    } else if (info_ != nullptr && !is_finite(worker, b)) {
      spoilt_[task.item] = 1;
    }
    gpu::Progress* const done = sweep.run(worker, task);
    if (back && task.step == steps - 1 && info_ != nullptr) report_overflow(worker, task, b, steps);
    return done;
  }

  BATCHLAS_DEVICE static bool is_finite(const Worker<T>& worker, const Region<T>& tile) {
    Magnitude<RealOf<T>> seen;
    const int col = worker.block.thread() % side;
    for (int row = worker.block.thread() / side; row < tile.rows && col < tile.cols; row += threads / side)
      seen.see(tile.item.get(row, col));
    return seen.finite();
  }

  /// An unknown that is not finite spoils all that are found after it, so the last tile shows it.
  BATCHLAS_DEVICE void report_overflow(const Worker<T>& worker, const Task& task, const Region<T>& x, int steps) const {
    worker.block.sync();
    if (is_finite(worker, x)) return;
    for (int chain = 0; forward_tasks_ > 0 && chain < tiles_in(sweeps_[0].call().x.cols_of(task.item)); ++chain)
      sweeps_[0].progress(task.item, chain).await(steps);
    if (spoilt_[task.item] == 0) info_[task.item] = out_of_range;
  }

  FactorTasks<T> factors_;
  SolveTasks<T> sweeps_[2];
  int32_t* info_;
  bool in_place_;
  int forward_tasks_;
  int32_t* spoilt_ = nullptr;  ///< Whether each item's B has an entry that is not finite.
};

}  // namespace

Refusal posv_tiles(const gpu::Stream& stream, const Posv& call, const select::Knobs& /*knobs*/,
                   select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return SystemTasks<T>::launch(stream, call, scratch); });
}

}  // namespace batchlas::ops
