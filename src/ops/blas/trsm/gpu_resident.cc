// A triangular solve with many right-hand sides, on the tensor cores. Each warp has its own right-hand sides, and finds
// 32 unknowns of them at a time, in a tile that is their transpose. The block stages those 32 rows of the triangle in
// shared memory, and the products read the earlier unknowns from a copy in scratch.
#include "device/residence.hh"
#include "device/warp_tile.hh"
#include "ops/blas/trsm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Down>
struct Kernel {
  using Scalar = T;
  using Tile = WarpTile<T, Down, 4, gpu::Range::Any>;
  using Unknowns = Strips<T>;
  static constexpr int max_threads = 256;
  static constexpr int max_registers = 128;
  static constexpr int width = Tile::cols;

  struct Shared {
    alignas(16) Divisor<T> divisors[width];
  };

  Trsm call;
  Residence<T> residence;

  static Refusal launch(const gpu::Stream& stream, const Trsm& call, select::Scratch& scratch) {
    if (call.alpha.is_zero()) return "alpha is 0";
    if (call.order() > 8192) return "the order is above 8192";
    const int64_t tiles = parts_of(call.x.cols > 0 ? call.x.cols : 1, Tile::rows);
    const int64_t groups = parts_of(tiles, max_threads / 32);
    const auto warps = static_cast<int>(parts_of(tiles, groups));
    const auto bytes = static_cast<int64_t>(sizeof(Shared) + width * Lines<T>::ld_for(call.order()) * sizeof(T));
    const ResidentNeeds needs{call.x.batch * groups, 32 * warps, bytes,
                              warps * Tile::rows * ((call.order() - 1) / width * width)};
    return launch_resident<Kernel>(stream, call, needs, scratch, call.x, call.a, call.b);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const BlockLane lane(block);
    const int warps = block.threads() / 32;
    const int64_t groups = parts_of(call.x.cols, warps * Tile::rows);
    residence.each_task(block, [&](int64_t task, T* scratch) {
      const Unknowns known{scratch + lane.warp * (residence.size / warps), Tile::rows};
      solve(block, lane, task / groups, static_cast<int>(task % groups * warps + lane.warp) * Tile::rows, known);
    });
  }

 private:
  /// An upper triangle is a lower one when the unknowns are taken from the last.
  BATCHLAS_DEVICE Item<T> ordered(Item<T> x, int n) const { return call.upper ? x.upside_down(n) : x; }

  BATCHLAS_DEVICE void solve(gpu::Block block, BlockLane lane, int64_t item, int first, Unknowns known) const {
    Shared& shared = *block.shared<Shared>();
    const auto n = static_cast<int>(call.order_of(item));
    const int sides = static_cast<int>(call.x.cols_of(item)) - first;
    const Lines<T> lines{block.shared<T>(sizeof(Shared)), Lines<T>::ld_for(call.order())};
    const Item<T> a = ordered(ordered(Item<T>::of(call.a, item), n).transposed(), n).transposed();
    const Item<T> b = ordered(Item<T>::of(call.b, item), n).transposed().from(first, 0);
    const Item<T> x = ordered(Item<T>::of(call.x, item), n).transposed().from(first + lane.row, lane.col());
    for (int done = 0; done < n; done += width) {
      Tile tile;
      tile.load(lane, b.from(0, done), sides, n - done);
      const auto entry = [&](int line, int col) { return conj_if(call.conjugate, a.get(done + line, col)); };
      lines.fill(block, done + width, !call.a.lies_by_rows(),
                 [&](int line, int col) { return done + line < n && col < done + line ? entry(line, col) : T{}; });
      if (const int k = block.thread(); k < width)
        shared.divisors[k] = Divisor<T>(call.unit || done + k >= n ? make<T>(1) : entry(k, done + k));
      block.sync();
      if (sides > 0) {
        const T alpha = call.alpha.template as<T>();
        if (call.alpha.real != 1 || call.alpha.imag != 0)
          tile.each([&](int, int, Pair<T>& pair) { pair = {{pair.x[0] * alpha, pair.x[1] * alpha}}; });
        tile.subtract(
            lane, done / Unknowns::width,
            [&](int i, int k) { return known.share(i * block_side + lane.row, k, lane.pair); },
            [&](int j, int k) { return lines.share(j * block_side + lane.row, k, lane.pair); },
            [&](int k) { known.prefetch(lane.team.lane() % Tile::rows, k); });
        const int count = min(n - done, width);
        BATCHLAS_ROLLED
        for (int start = 0; start < count; start += block_side) {
          const auto entries = [&](int row, int col) { return lines.pair(start + row, done + start + col); };
          const Divisor<T> divisors[2] = {shared.divisors[start + lane.col()], shared.divisors[start + lane.col() + 1]};
          tile.solve_first(lane, entries, [&](T value, int parity) { return divisors[parity].divide(value); });
          const Unknowns copy{&known(lane.row, done + start + lane.col()), Tile::rows};
          BATCHLAS_UNROLL
          for (int i = 0; i < Down; ++i) {
            if (done + width < n) copy.at(i * block_side, 0) = tile.x[i][0];
          }
          tile.each_entry(lane, sides, count - start, [&](T value, int row, int col) {
            if (col < block_side) x.from(0, done + start).put(row, col, value);
          });
          tile.advance(lane, (count - 1 - start) / block_side,
                       [&](int j) { return entries(j * block_side + lane.row, lane.col()); });
        }
      }
      block.sync();
    }
  }
};

}  // namespace

Refusal trsm_resident(const gpu::Stream& stream, const Trsm& call, const select::Knobs& /*knobs*/,
                      select::Scratch& scratch) {
  return gpu::with_scalar(
      call.dtype(), [&]<class T>(T) { return Kernel < T, sizeof(T) == 4 ? 4 : 2 > ::launch(stream, call, scratch); });
}

}  // namespace batchlas::ops
