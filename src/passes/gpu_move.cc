// Rows that are gathered from global memory touch many lines for each load. So a block reads a strip of columns in
// order, and gathers from shared memory.
#include "passes/gpu.hh"
#include "passes/move.hh"

namespace batchlas::passes {
namespace {

template <class T>
struct GatherKernel {
  static constexpr int max_threads = 256;
  static constexpr int widest_team = 1;

  Move pass;
  AnyMatrix tasks;  ///< A column for each strip.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Place task = gpu::place_in(tasks, block.index());
    const int64_t col = task.col * strip;
    const auto count = static_cast<int>(gpu::min<int64_t>(pass.to.cols_of(task.item) - col, strip));
    const auto height = static_cast<int>(pass.to.rows);
    T* const staged = block.shared<T>();
    BATCHLAS_ROLLED
    for (int row = block.thread(); row < pass.from.rows_of(task.item); row += block.threads()) {
      T values[strip];
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) values[j] = j < count ? get<T>(pass.from, {row, col + j, task.item}) : T{};
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) staged[j * height + row] = values[j];
    }
    block.sync();
    BATCHLAS_ROLLED
    for (int row = block.thread(); row < pass.to.rows_of(task.item); row += block.threads()) {
      const int origin = pass.origins[task.item * height + row];
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) {
        if (j < count) put(pass.to, {row, col + j, task.item}, staged[j * height + origin]);
      }
    }
  }
};

}  // namespace

void run_on_gpu(const gpu::Stream& stream, const Move& pass) {
  const int64_t rows = pass.to.rows;
  const int64_t bytes = rows * strip * size_of(pass.to.dtype);
  const bool only_gathers = pass.origins != nullptr && pass.info == nullptr && pass.portion == Portion::All &&
                            pass.from.given() && pass.from.inc == 1 && pass.from.rows == rows;
  if (!only_gathers || rows <= 32 || pass.to.cols < strip || 2 * bytes > stream.limits.shared_bytes)
    return run_on_gpu<Move>(stream, pass);
  const AnyMatrix tasks{.rows = 1, .cols = strips(pass.to), .batch = pass.to.batch};
  gpu::with_scalar(pass.to.dtype, [&]<class T>(T) {
    constexpr int most = GatherKernel<T>::max_threads;
    const int width = stream.limits.width;
    const int threads = rows < most ? static_cast<int>(rows + width - 1) / width * width : most;
    gpu::launch(stream, {gpu::entries(tasks), threads, static_cast<int>(bytes)}, GatherKernel<T>{pass, tasks});
  });
}

}  // namespace batchlas::passes
