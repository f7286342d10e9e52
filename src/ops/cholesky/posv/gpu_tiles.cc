// The tasks of the factorisation and of both triangular solves, in one launch.
#include "ops/cholesky/potrf/gpu_tiles.hh"

#include "device/overflow.hh"
#include "ops/cholesky/posv/call.hh"

namespace batchlas::ops {
namespace {

using namespace tiles;

template <class T>
class Kernel {
 public:
  static constexpr int max_threads = threads;
  static constexpr int max_registers = registers<T>;

  /// The scratch holds the counts, two integers for each item, and the factors unless they overwrite A.
  static Refusal launch(const gpu::Stream& stream, const Posv& call, select::Scratch& scratch) {
    if (const Refusal refusal = SolveTasks<T>::refusal(stream, {.a = call.a, .b = call.b, .x = call.x, .alpha = {1}}))
      return refusal;
    const int64_t batch = call.a.batch;
    const int64_t n = call.order();
    const int64_t counts = 1 + batch * (tiles_in(n) + 2 * tiles_in(call.x.cols));
    const int64_t cleared = counts + (2 * batch * sizeof(int32_t) + sizeof(gpu::Progress) - 1) / sizeof(gpu::Progress);
    const int64_t ld = round_up(static_cast<int>(n), 32 / sizeof(T));
    scratch.bytes = cleared * sizeof(gpu::Progress) + (call.in_place ? 0 : batch * ld * n * sizeof(T));
    auto* const progress = static_cast<gpu::Progress*>(scratch.data);

    const bool upper = call.uplo == Uplo::Upper;
    const AnyMatrix a = upper ? call.a.transposed() : call.a;
    AnyMatrix l = a;
    if (!call.in_place) {
      l.data = stream.probe ? nullptr : progress + cleared;
      l.inc = 1;
      l.ld = ld;
      l.stride = ld * n;
      if (!Item<T>::reaches(l)) return "an item spans 2^31 entries or more";
    }
    Kernel kernel(call, a, l);
    if (!stream.probe) kernel.count_in(progress, reinterpret_cast<int32_t*>(progress + counts));
    return tiles::launch<T>(stream, kernel, kernel.tasks(), progress, cleared);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Worker<T> worker(block, *drawn_);
    worker.run(tasks(), [&](int index) {
      return index < factors_.tasks() ? factors_.run(worker, index) : solve(worker, index - factors_.tasks());
    });
  }

 private:
  using Task = typename SolveTasks<T>::Task;

  /// The lower triangle of `a` is the conjugate of an upper one.
  Kernel(const Posv& call, const AnyMatrix& a, const AnyMatrix& l)
      : factors_({.a = a, .out = l, .info = call.info}),
        sweeps_{SolveTasks<T>({.a = l, .b = call.b, .x = call.x, .alpha = {1}, .conjugate = call.uplo == Uplo::Upper}),
                SolveTasks<T>({.a = l.transposed(),
                               .b = call.x,
                               .x = call.x,
                               .alpha = {1},
                               .upper = true,
                               .conjugate = call.uplo == Uplo::Lower})},
        info_(call.info),
        in_place_(call.in_place) {}

  void count_in(gpu::Progress* progress, int32_t* integers) {
    drawn_ = progress++;
    factors_.count_in(progress, integers);
    sweeps_[0].count_in(progress + factors_.counts());
    sweeps_[1].count_in(progress + factors_.counts() + sweeps_[0].counts());
    spoilt_ = integers + sweeps_[0].call().x.batch;
  }

  BATCHLAS_INLINE int tasks() const { return factors_.tasks() + 2 * sweeps_[0].tasks(); }

  BATCHLAS_DEVICE gpu::Progress* solve(const Worker<T>& worker, int index) const {
    const bool back = index >= sweeps_[0].tasks();
    const SolveTasks<T>& sweep = sweeps_[back ? 1 : 0];
    const Task task = sweep.task(back ? index - sweep.tasks() : index);
    const Region<T> b = sweep.tile_of(sweep.call().b, task);
    if (b.rows <= 0 || b.cols <= 0) return nullptr;
    if (factors_.await(worker, task.item) != 0) {
      if (!in_place_ && back) b.item.fill_with_nan(worker.block, b.rows, b.cols);
      return nullptr;
    }
    const int steps = tiles_in(sweep.call().order_of(task.item));
    if (back) {
      worker.await(sweeps_[0].progress(task.item, task.chain), steps);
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
    for (int chain = 0; chain < tiles_in(sweeps_[0].call().x.cols_of(task.item)); ++chain)
      sweeps_[0].progress(task.item, chain).await(steps);
    if (spoilt_[task.item] == 0) info_[task.item] = out_of_range;
  }

  FactorTasks<T> factors_;
  SolveTasks<T> sweeps_[2];
  int32_t* info_;
  bool in_place_;
  gpu::Progress* drawn_ = nullptr;
  int32_t* spoilt_ = nullptr;  ///< Whether each item's B has an entry that is not finite.
};

}  // namespace

Refusal posv_tiles(const gpu::Stream& stream, const Posv& call, const select::Knobs& /*knobs*/,
                   select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return Kernel<T>::launch(stream, call, scratch); });
}

}  // namespace batchlas::ops
