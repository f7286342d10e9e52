// The early squarings of the driver, whose number only the device knows. A crew of blocks shares an item's tiles, and
// meets after each squaring. A warp reads the factors of its tile straight from the caches. The matrices are taken as
// row-major, which squares their transposes.
#include "batchlas/gpu/together.hh"
#include "device/warp_tile.hh"
#include "ops/general/expm/kernel_exponential.hh"
#include "ops/general/expm/scratch.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct EarlySquarings {
  using R = RealOf<T>;
  static constexpr int warps = 4;
  static constexpr int max_threads = 32 * warps;
  static constexpr int max_registers = 168;
  static constexpr int down = is_complex_v<T> ? 2 : 4;
  static constexpr int across = sizeof(T) == 16 ? 2 : 4;
  using Sums = WarpTile<T, down, across, gpu::Range::Moderate>;

  ExpmScratch scratch;
  int size;  ///< Of a crew.

  BATCHLAS_INLINE static int64_t tiles_down(int64_t n) { return (n + Sums::rows - 1) / Sums::rows; }
  BATCHLAS_INLINE static int64_t tiles(int64_t n) { return tiles_down(n) * ((n + Sums::cols - 1) / Sums::cols); }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index() / size;
    const int count = ExpmScratch::early(scratch.squarings[item]);
    const int64_t n = scratch.order();
    const BlockLane lane(block);
    gpu::Crew crew(block, size, static_cast<gpu::Progress*>(scratch.counts)[size > 1 ? item : 0]);
    BATCHLAS_ROLLED
    for (int done = 0; done < count; ++done) {
      // Both halves of a wider subgroup take as many turns, so the last tile may lie beyond the matrix.
      BATCHLAS_ROLLED
      for (int64_t first = block.index() % size * warps; first < tiles(n); first += int64_t{size} * warps) {
        const int64_t tile = first + lane.warp;
        square(lane, item, done, count, tile % tiles_down(n) * Sums::rows, tile / tiles_down(n) * Sums::cols);
      }
      crew.sync();
    }
  }

  BATCHLAS_DEVICE void square(BlockLane lane, int64_t item, int done, int count, int64_t top, int64_t side) const {
    const int64_t n = scratch.order();
    const T* const from = scratch.after(done).template item<T>(item);
    const auto pair_at = [&](int64_t row, int64_t col) {
      return row < n && col < n ? *reinterpret_cast<const Pair<T>*>(from + row * n + col) : Pair<T>{};
    };
    Sums negated{};
    BATCHLAS_UNROLL_BY(2)
    for (int64_t k = lane.col(); k < n + lane.col(); k += block_side) {
      Pair<T> column[down];
      BATCHLAS_UNROLL
      for (int i = 0; i < down; ++i) column[i] = pair_at(top + i * block_side + lane.row, k);
      const typename Sums::template Lefts<1> lefts(lane, column);
      BATCHLAS_UNROLL
      for (int j = 0; j < across; ++j) {
        const int64_t col = side + j * block_side + lane.row;
        const Pair<T> share = k < n && col < n ? Pair<T>{{from[k * n + col], from[(k + 1) * n + col]}} : Pair<T>{};
        negated.subtract_from(j, lefts, {lane, share});
      }
    }

    R* const ones = static_cast<R*>(scratch.ones) + item * 2 * n;
    const auto one_of = [&](int64_t k) { return done == 0 ? R(1) : ones[done % 2 * n + k]; };
    T* const to = scratch.after(done + 1).template item<T>(item);
    negated.each([&](int i, int j, const Pair<T>& product) {
      const int64_t row = top + i * block_side + lane.row;
      const int64_t col = side + j * block_side + lane.col();
      if (row >= n || col >= n) return;
      Pair<T> pair = pair_at(row, col);
      R one = one_of(row);
      BATCHLAS_UNROLL
      for (int e = 0; e < 2; ++e) pair.x[e] = pair.x[e] * (one + one_of(col + e)) - product.x[e];
      if (row / 2 == col / 2) {
        T entry = choose(row == col, pair.x[0], pair.x[1]);
        settle_diagonal(entry, one);
        ones[(done + 1) % 2 * n + row] = one;
        if (done + 1 == count) entry = entry + make<T>(one);
        pair = {{choose(row == col, entry, pair.x[0]), choose(row == col, pair.x[1], entry)}};
      }
      *reinterpret_cast<Pair<T>*>(to + row * n + col) = pair;
    });
  }
};

}  // namespace

void expm_early_squarings(const gpu::Stream& stream, const ExpmScratch& scratch) {
  gpu::with_scalar(scratch.call.dtype(), [&]<class T>(T) {
    using Kernel = EarlySquarings<T>;
    const int64_t batch = scratch.call.a.batch;
    const int64_t wanted = (Kernel::tiles(scratch.order()) + Kernel::warps - 1) / Kernel::warps;
    const int64_t most = gpu::blocks_at_once<Kernel>(stream.limits, Kernel::max_threads, 0) / batch;
    const int64_t size = wanted < most ? wanted : most;
    if (size < 2 || batch > ExpmScratch::most_crews)
      return gpu::launch(stream, {batch, Kernel::max_threads}, Kernel{scratch, 1});
    return gpu::launch_together(stream, {batch * size, Kernel::max_threads}, Kernel{scratch, static_cast<int>(size)},
                                static_cast<gpu::Progress*>(scratch.counts), batch);
  });
}

}  // namespace batchlas::ops
