// A thread solves for one right-hand side of one long item, and its block stages the rows of all its items a tile at a
// time. The factors are never stored. The forward elimination saves only a checkpoint at the start of each tile, and
// the back substitution recomputes the tile's factors from it. So the operands are read twice, and nothing is written
// but the solution.
#include "device/ragged_transfer.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "ops/tridiagonal/gtsv/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct TwiceKernel {
  using Front = TridiagonalFront<T>;
  static constexpr int max_threads = 64;
  static constexpr int height = 128 / sizeof(T);

  /// A thread's rows of a tile. Elimination leaves in each place the row of U before it.
  struct Rows {
    T below[height];
    T on[height];
    T above[height];
    T side[height];
    T unused;  ///< So that neighbouring threads use different banks.
  };

  struct State {
    Front front;
    T side;
  };

  Gtsv call;
  int n;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t col = block.index() % call.x.cols;
    const int64_t first = block.index() / call.x.cols * block.threads();
    const Items items{first, static_cast<int>(min<int64_t>(call.x.batch - first, block.threads()))};
    Rows& rows = block.shared<Rows>()[block.thread()];
    State* const states = block.shared<State>(block.threads() * sizeof(Rows)) + block.thread();
    const int last = (n - 1) / height * height;

    State state{};
    OverflowCheck<RealOf<T>> watch;
    int failure = 0;
    const auto check = [&](int k, T pivot) { failure = failure == 0 && !Front::is_sound(pivot) ? k + 1 : failure; };
    for (int top = 0; top <= last; top += height) {
      load(block, items, top, col);
      states[top / height * block.threads()] = state;
      eliminate(rows, top, state, [&](int i, const auto& step, T /*side*/) {
        check(top + i - 1, step.pivot);
        watch.sides.see(rows.side[i]);
      });
      watch.sides.see(rows.side[0]);
      if (top < last) block.sync();
    }
    check(n - 1, state.front.own);

    TridiagonalBack<T> back{Divisor<T>(state.front.own).divide(state.side)};
    for (int top = last; top >= 0; top -= height) {
      if (top < last) load(block, items, top, col);
      if (failure == 0) substitute(rows, top, states[top / height * block.threads()], back);
      for (int i = 0; failure != 0 && !call.in_place && i < height; ++i) rows.side[i] = not_a_number<T>();
      block.sync();
      store_active(items.side_by_side(call.x, top, col), 0, tile(block.shared<Rows>()->side), min(n - top, int{height}),
                   items.count, movers(block));
      block.sync();
    }
    watch.solution.see(back.near);
    if (failure == 0 && watch.overflowed()) failure = out_of_range;
    if (call.info != nullptr && block.thread() < items.count && (failure != 0 || call.x.cols == 1))
      call.info[first + block.thread()] = failure;
  }

 private:
  struct Items {
    int64_t first;
    int count;

    /// One matrix with a column for each item: its column `col`, from row `top` on.
    BATCHLAS_DEVICE AnyMatrix side_by_side(const AnyMatrix& a, int top, int64_t col) const {
      AnyMatrix columns = a.items(first, 1).block(top, col, height, count);
      columns.ld = a.stride;
      return columns;
    }
  };

  /// `own` is in the first thread's `Rows`.
  BATCHLAS_DEVICE static LocalMatrix<T> tile(T* own) { return {own, sizeof(Rows) / sizeof(T)}; }
  BATCHLAS_DEVICE static TransferThreads movers(gpu::Block block) {
    return {block.thread() % height, height, block.thread() / height, block.threads() / height};
  }

  BATCHLAS_DEVICE void load(gpu::Block block, const Items& items, int top, int64_t col) const {
    const auto start = [&](const AnyMatrix& a, int from, int end, int64_t column, T* to) {
      start_load_active(block, items.side_by_side(a, from, column), 0, tile(to), end - from, items.count,
                        movers(block));
    };
    Rows& rows = *block.shared<Rows>();
    const int end = min(n, top + height);
    start(call.dl, max(top - 1, 0), end - 1, 0, rows.below + (top == 0 ? 1 : 0));
    start(call.d, top, end, 0, rows.on);
    start(call.du, top, min(end, n - 1), 0, rows.above);
    start(call.b, top, end, col, rows.side);
    block.finish_copies();
  }

  /// Calls `visit(place, step, entry of the right-hand side)` for each row but the matrix's first.
  template <class Visit>
  BATCHLAS_DEVICE void eliminate(const Rows& rows, int top, State& state, const Visit& visit) const {
    const auto above = [&](int i) { return choose(top + i + 1 < n, rows.above[i], T{}); };
    if (top == 0) state = {{rows.on[0], above(0)}, rows.side[0]};
    BATCHLAS_UNROLL_BY(4)
    for (int i = top == 0 ? 1 : 0; i < min(n - top, int{height}); ++i) {
      const auto step = state.front.advance(rows.below[i], rows.on[i], above(i));
      visit(i, step, Front::follow(state.side, rows.side[i], step.stays, step.multiplier, step.shrink));
    }
  }

  BATCHLAS_DEVICE void substitute(Rows& rows, int top, State state, TridiagonalBack<T>& back) const {
    eliminate(rows, top, state, [&](int i, const auto& step, T side) {
      rows.below[i] = step.pivot;
      rows.on[i] = step.first;
      rows.above[i] = step.second;
      rows.side[i] = side;
    });
    BATCHLAS_UNROLL_BY(4)
    for (int i = min(n - top, int{height}) - 1; i >= (top == 0 ? 1 : 0); --i) {
      back.advance(rows.below[i], rows.on[i], rows.above[i], rows.side[i]);
      rows.side[i] = back.far;
    }
    if (top == 0) rows.side[0] = back.near;
  }
};

}  // namespace

Refusal gtsv_twice(const gpu::Stream& stream, const Gtsv& call, const select::Knobs& /*knobs*/) {
  if (call.x.rows == 0 || call.x.cols == 0) return "there is nothing to solve for";
  if (call.order() > 1 << 16) return "a block needs more shared memory than the device has";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    using Kernel = TwiceKernel<T>;
    const auto n = static_cast<int>(call.order());
    const int threads = stream.limits.width;
    const int bytes = sizeof(typename Kernel::Rows) + ((n - 1) / Kernel::height + 1) * sizeof(typename Kernel::State);
    if (call.info != nullptr && call.x.cols > 1) passes::run_on_gpu(stream, ClearInfo{.x = call.x, .info = call.info});
    return gpu::launch(stream, {(call.x.batch + threads - 1) / threads * call.x.cols, threads, threads * bytes},
                       Kernel{call, n});
  });
}

}  // namespace batchlas::ops
