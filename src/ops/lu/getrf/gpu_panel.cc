// LU of tall and narrow items, with a block or a cluster for each. Threads hold whole rows, in registers or else in the
// output.
#include "ops/lu/getrf/gpu_panel.hh"

namespace batchlas::ops {
namespace {

using namespace lu_panel;

template <class T, int Rows>
struct PanelKernel {
  static constexpr int max_threads = most_threads;
  static constexpr int width = Rows * sizeof(T) <= 8 ? 32 : 256 / (Rows * sizeof(T));
  using Panel = Elimination<T, Rows, width>;
  using PivotBuffer = typename Panel::PivotBuffer;

  Getrf call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Cluster cluster(block);
    if (cluster.size() > 1) block = block.renumbered(cluster.index());
    Progress progress(block, call);
    T x[Rows][width];
    int positions[Rows];
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int row = block.thread() + (cluster.rank() * Rows + r) * block.threads();
      positions[r] = row < progress.rows ? row : -1;
      const T* entry = gpu::address<T>(call.a, {row, 0, block.index()});
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j, entry += call.a.ld)
        x[r][j] = row < progress.rows && j < progress.cols ? gpu::load(entry) : T{};
    }
    Panel::run(block, progress, x, positions);
    const bool spoilt = progress.report();
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      T* entry = gpu::address<T>(call.out, {positions[r], 0, block.index()});
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j, entry += call.out.ld) {
        if (positions[r] >= 0 && j < progress.cols) gpu::store(entry, spoilt ? not_a_number<T>() : x[r][j]);
      }
    }
  }
};

template <class T>
struct StreamedKernel {
  using Choice = Candidate<RealOf<T>>;
  static constexpr int max_threads = most_threads;
  static constexpr int width = 16;

  struct PivotBuffer {
    Run<T, width> top;
    Choice choices[most_teams];
  };

  Getrf call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Progress progress(block, call);
    const auto at = [&](int row, int col) { return gpu::address<T>(call.out, {row, col, block.index()}); };
    const auto for_rows_from = [&](int first, const auto& visit) {
      BATCHLAS_ROLLED
      for (int64_t row = first + block.thread(); row < progress.rows; row += block.threads()) visit(row);
    };
    for_rows_from(0, [&](int row) {
      BATCHLAS_UNROLL_BY(4)
      for (int j = 0; j < progress.cols; ++j)
        gpu::store(at(row, j), gpu::load(gpu::address<T>(call.a, {row, j, block.index()})));
    });
    const auto team = block.team<32>();
    PivotBuffer& board = *block.shared<PivotBuffer>();
    BATCHLAS_ROLLED
    for (int k = 0; k < progress.steps; ++k) {
      block.sync();
      Choice own;
      for_rows_from(k, [&](int row) {
        const Choice next = Choice::of(gpu::load(at(row, k)), row);
        if (next.beats(own)) own = next;
      });
      own = own.best_of(team);
      if (team.lane() == 0) board.choices[team.index()] = own;
      block.sync();
      const int pivot =
          (team.lane() < block.threads() / 32 ? board.choices[team.lane()] : Choice{}).best_of(team).position();
      if (const int j = block.thread(); j < progress.cols) {
        board.top[j] = gpu::load(at(pivot, j));
        gpu::store(at(pivot, j), gpu::load(at(k, j)));
        gpu::store(at(k, j), board.top[j]);
      }
      block.sync();
      const Divisor<T> divisor = divisor_of(board.top[k]);
      if (block.thread() == 0) progress.record(k, pivot);
      if (!is_regular(board.top[k])) progress.fail(k);
      for (int j = k + 1; k + 1 == progress.rows && j < progress.cols; ++j) {
        if (!is_bounded(board.top[j])) progress.fail(k);
      }
      for_rows_from(k + 1, [&](int row) {
        const T multiplier = divisor.divide(gpu::load(at(row, k)));
        gpu::store(at(row, k), multiplier);
        BATCHLAS_UNROLL_BY(4)
        for (int j = k + 1; j < progress.cols; ++j)
          gpu::store(at(row, j), subtract_product(gpu::load(at(row, j)), multiplier, board.top[j]));
      });
    }
    if (!progress.report()) return;
    block.sync();
    for_rows_from(0, [&](int row) {
      for (int j = 0; j < progress.cols; ++j) gpu::store(at(row, j), not_a_number<T>());
    });
  }
};

template <class Kernel>
Refusal launch(const gpu::Stream& stream, const Getrf& call, int64_t threads) {
  if (call.a.cols > Kernel::width) return "a row has too many columns for a thread";
  const int64_t most = stream.limits.threads < most_threads ? stream.limits.threads : most_threads;
  if (threads > most * most_teams) return "a cluster has too few threads for the rows";
  int blocks = 1;
  while (blocks * most < threads) blocks *= 2;
  // Smaller blocks take less time over a step.
  while (blocks > 1 && blocks < gpu::largest_cluster(stream) &&
         4 * blocks * call.a.batch <= stream.limits.multiprocessors)
    blocks *= 2;
  const int whole = round_up(threads > 0 ? static_cast<int>(threads + blocks - 1) / blocks : 1, stream.limits.width);
  const int bytes = (blocks > 1 ? 4 : 2) * sizeof(typename Kernel::PivotBuffer);
  return gpu::launch_clusters(stream, {call.a.batch, whole, bytes}, blocks, Kernel{call});
}

}  // namespace

Refusal getrf_panel(const gpu::Stream& stream, const Getrf& call, const select::Knobs& knobs) {
  const int rows = knobs["rows"];
  const int64_t threads = (call.a.rows + rows - 1) / rows;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (rows == 1) return launch<PanelKernel<T, 1>>(stream, call, threads);
    return rows == 2 ? launch<PanelKernel<T, 2>>(stream, call, threads)
                     : launch<PanelKernel<T, 4>>(stream, call, threads);
  });
}

Refusal getrf_streamed(const gpu::Stream& stream, const Getrf& call, const select::Knobs& /*knobs*/) {
  const int most = stream.limits.threads < most_threads ? stream.limits.threads : most_threads;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return launch<StreamedKernel<T>>(stream, call, call.a.rows < most ? call.a.rows : most);
  });
}

}  // namespace batchlas::ops
