// The copies for which a thread on each row would touch a line of memory for each entry: those of row-major items, and
// gathers of rows from column-major ones.
#include "passes/gpu.hh"
#include "passes/move.hh"

namespace batchlas::passes {
namespace {

/// A team copies a tile, `strip` entries to each lane. Its lanes lie along the lines of `to`, which are its rows or its
/// columns, whichever are contiguous. If `from` lies the other way, they cover a short piece of several lines, so that
/// loads and stores both use whole sectors of memory.
template <class T>
struct TileKernel {
  static constexpr int max_threads = 128;
  static constexpr int widest_team = 1;
  static constexpr int team = 32;

  Move pass;
  bool by_rows;
  int along_bits;   ///< The logarithm of the lanes on one line.
  AnyMatrix tiles;  ///< A row for each piece of a line, and a column for each bundle of lines.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Place tile = gpu::place_in(tiles, (block.index() * max_threads + block.thread()) / team);
    if (tile.item >= tiles.batch) return;
    const int lane = block.thread() % team;
    const int step = team >> along_bits;
    const int64_t along = (tile.row << along_bits) + (lane & ((1 << along_bits) - 1));
    const int64_t line = tile.col * step * strip + (lane >> along_bits);
    const int64_t rows = pass.to.rows_of(tile.item);
    const int64_t cols = pass.to.cols_of(tile.item);
    const bool failed = pass.has_failed(tile.item);
    const auto place = [&](int k) {
      return by_rows ? Place{line + k * step, along, tile.item} : Place{along, line + k * step, tile.item};
    };
    const auto wanted = [&](Place at) { return at.row < rows && at.col < cols && pass.writes(at, failed); };
    T values[strip];
    BATCHLAS_UNROLL
    for (int k = 0; k < strip; ++k) values[k] = wanted(place(k)) ? pass.entry<T>(place(k), failed) : T{};
    BATCHLAS_UNROLL
    for (int k = 0; k < strip; ++k) {
      if (wanted(place(k))) put(pass.to, place(k), values[k]);
    }
  }
};

void move_tiles(const gpu::Stream& stream, const Move& pass) {
  const bool by_rows = pass.to.lies_by_rows();
  const AnyMatrix lines = by_rows ? pass.to.transposed() : pass.to;
  int along_bits = pass.from.given() && pass.from.lies_by_rows() != by_rows ? 3 : 5;
  while (along_bits > 0 && lines.rows <= 1 << (along_bits - 1)) --along_bits;
  gpu::with_scalar(lines.dtype, [&]<class T>(T) {
    using Kernel = TileKernel<T>;
    const int bundle = (Kernel::team >> along_bits) * strip;
    const AnyMatrix tiles{
        .rows = ((lines.rows - 1) >> along_bits) + 1, .cols = (lines.cols - 1) / bundle + 1, .batch = lines.batch};
    const int64_t blocks = (gpu::entries(tiles) * Kernel::team - 1) / Kernel::max_threads + 1;
    gpu::launch(stream, {blocks, Kernel::max_threads}, Kernel{pass, by_rows, along_bits, tiles});
  });
}

/// A block reads a strip of columns in order, and gathers from shared memory.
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
    const int ld = height | 1;
    T* const staged = block.shared<T>();
    BATCHLAS_ROLLED
    for (int row = block.thread(); row < pass.from.rows_of(task.item); row += block.threads()) {
      T values[strip];
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) values[j] = j < count ? get<T>(pass.from, {row, col + j, task.item}) : T{};
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) staged[j * ld + row] = values[j];
    }
    block.sync();
    if (pass.to.lies_by_rows()) {
      const int j = block.thread() % strip;
      BATCHLAS_UNROLL_BY(4)
      for (int row = block.thread() / strip; j < count && row < pass.to.rows_of(task.item);
           row += block.threads() / strip)
        put(pass.to, {row, col + j, task.item}, staged[j * ld + pass.origins[task.item * height + row]]);
      return;
    }
    BATCHLAS_ROLLED
    for (int row = block.thread(); row < pass.to.rows_of(task.item); row += block.threads()) {
      const int origin = pass.origins[task.item * height + row];
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) {
        if (j < count) put(pass.to, {row, col + j, task.item}, staged[j * ld + origin]);
      }
    }
  }
};

}  // namespace

void run_on_gpu(const gpu::Stream& stream, const Move& pass) {
  const int64_t rows = pass.to.rows;
  const int64_t bytes = (rows | 1) * strip * size_of(pass.to.dtype);
  const bool only_gathers = pass.origins != nullptr && pass.info == nullptr && pass.portion == Portion::All &&
                            pass.from.given() && pass.from.inc == 1 && pass.from.rows == rows;
  if (!only_gathers || rows <= 32 || pass.to.cols < strip || 2 * bytes > stream.limits.shared_bytes) {
    const bool has_rows = pass.to.lies_by_rows() || (pass.from.given() && pass.from.lies_by_rows());
    return has_rows && rows >= strip && pass.to.cols >= strip ? move_tiles(stream, pass)
                                                              : run_on_gpu<Move>(stream, pass);
  }
  const AnyMatrix tasks{.rows = 1, .cols = strips(pass.to), .batch = pass.to.batch};
  gpu::with_scalar(pass.to.dtype, [&]<class T>(T) {
    constexpr int most = GatherKernel<T>::max_threads;
    const int width = stream.limits.width;
    const int threads = rows < most ? static_cast<int>(rows + width - 1) / width * width : most;
    gpu::launch(stream, {gpu::entries(tasks), threads, static_cast<int>(bytes)}, GatherKernel<T>{pass, tasks});
  });
}

}  // namespace batchlas::passes
