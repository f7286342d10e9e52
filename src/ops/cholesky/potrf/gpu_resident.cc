// Left-looking Cholesky factorisation of a whole item by one block. A warp takes a tile of the current panel into its
// registers, subtracts all earlier panels from it on the tensor cores, and solves for it. So the item is read once and
// written once, in any layout. The products read the factor from a copy in scratch, and the solves read the panel's
// diagonal block from shared memory, where the warps that hold it have put it eight columns at a time.
#include "device/residence.hh"
#include "device/warp_tile.hh"
#include "ops/cholesky/potrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct Kernel {
  static constexpr int down = 2;
  static constexpr int across = is_complex_v<T> ? 4 : 8;
  using Scalar = T;
  using R = RealOf<T>;
  /// No entry of the factor is above the root of a finite number, and no row's norm is below that of a positive one.
  using Tile = WarpTile<T, down, across, gpu::Range::Moderate>;
  using Factor = Strips<T>;
  static constexpr int max_threads = 512;
  static constexpr int max_registers = 128;
  static constexpr int width = Tile::cols;

  struct Shared {
    alignas(16) T diagonal[width * width];
    alignas(16) R inverses[width];
    int failure;
  };

  Potrf call;  ///< On the lower triangle.
  Residence<T> residence;

  /// The `warps` must hold a diagonal block between them.
  static Refusal launch(const gpu::Stream& stream, Potrf call, int warps, select::Scratch& scratch) {
    if (call.order() > 8192) return "the order is above 8192";
    if (call.uplo == Uplo::Upper)
      call = {call.a.transposed(), call.out.transposed(), Uplo::Lower, call.fill, call.info};
    // No product reads the last panel.
    const int64_t order = Factor::padded(call.order());
    const ResidentNeeds needs{call.a.batch, 32 * warps, sizeof(Shared), order > width ? order * (order - width) : 0};
    return launch_resident<Kernel>(stream, call, needs, scratch, call.out, call.a);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const BlockLane lane(block);
    const int warps = block.threads() / 32;
    // The first warps have the most work, so blocks that share a multiprocessor start at different ones.
    auto warp = static_cast<int>((lane.warp + static_cast<unsigned>(block.index()) % 7) % warps);
    residence.each_task(block, [&](int64_t item, T* scratch) {
      factorise(block, lane, warp, item, scratch);
      warp = warp == 0 ? warps - 1 : warp - 1;
    });
  }

 private:
  struct Panel {
    int n;
    int col;
    int cols;
  };

  BATCHLAS_DEVICE void factorise(gpu::Block block, BlockLane lane, int warp, int64_t item, T* scratch) const {
    Shared& shared = *block.shared<Shared>();
    const auto n = static_cast<int>(call.a.rows_of(item));
    const Factor factor{scratch, Factor::padded(n)};
    if (block.thread() == 0) shared.failure = n + 1;
    block.sync();
    // The first panel is the narrow one, as it has no product.
    for (Panel panel{n, 0, (factor.rows - 1) % width + 1}; panel.col < n; panel = {n, panel.col + panel.cols, width}) {
      for (int first = panel.col; first < n; first += block.threads() / 32 * Tile::rows) {
        const int row = first + warp * Tile::rows;
        Tile tile{};
        if (row < n) load(lane, tile, Item<T>::of(call.a, item), factor, panel, row);
        if (row < n || first == panel.col)
          solve(block, lane, tile, Item<T>::of(call.out, item), factor, panel, row, first == panel.col);
      }
      block.sync();
    }
    const int failure = shared.failure > n ? 0 : shared.failure;
    if (call.info != nullptr && block.thread() == 0) call.info[item] = failure;
    if (call.fill && failure != 0) Item<T>::of(call.out, item).fill_with_nan(block, n, n);
    block.sync();
  }

  /// Loads the tile at `row`, less its product.
  BATCHLAS_DEVICE static void load(BlockLane lane, Tile& tile, Item<T> a, Factor factor, Panel panel, int row) {
    const int own_row = row + lane.row;
    const int own_col = panel.col + lane.col();
    a = a.from(own_row, own_col);
    BATCHLAS_UNROLL
    for (int i = 0; i < down; ++i) {
      const int lower = i * block_side;
      const int end = own_row + lower < panel.n ? min(own_row + lower + 1, panel.col + panel.cols) - own_col : 0;
      BATCHLAS_UNROLL
      for (int at = 0; at < 2 * across; ++at) {
        const int further = at / 2 * block_side + at % 2;
        if (further < end) tile.x[i][at / 2].x[at % 2] = a.get(lower, further);
      }
    }
    const Factor left{&factor(own_row, 0), factor.rows};
    const Factor right{&factor(panel.col + lane.row, 0), factor.rows};
    const int last = factor.rows - block_side - row;
    tile.subtract(
        lane, panel.col / Factor::width,
        [&](int i, int k) { return left.share(min(i * block_side, last), k, lane.pair); },
        [&](int j, int k) { return right.share(j * block_side, k, lane.pair).conjugated(); },
        [&](int k) { factor.prefetch(min(row + lane.team.lane() % Tile::rows, factor.rows - 1), k); });
  }

  /// Finishes the tile at `row` and stores it. With `together`, all warps are here, and hold the diagonal block.
  BATCHLAS_DEVICE void solve(gpu::Block block, BlockLane lane, Tile& tile, Item<T> l, Factor factor, Panel panel,
                             int row, bool together) const {
    Shared& shared = *block.shared<Shared>();
    const int top = row - panel.col;
    const int cols = min(panel.cols, panel.n - panel.col);
    BATCHLAS_ROLLED
    for (int start = 0; start < cols; start += block_side) {
      const Strips<T, 1> diagonal{shared.diagonal + start * width, width};
      const int own = (start - top) >> 3;  // The tile's block on the diagonal, if it has it.
      const bool busy = row < panel.n && own < down;
      Pair<T> corner{};
      if (own >= 0 && own < down) {
        BATCHLAS_UNROLL
        for (int i = 0; i < down; ++i) corner = choose(i == own, tile.x[i][0], corner);
        factor_block(lane, corner, shared, start, panel.col);
        diagonal.at(start + lane.row, lane.col()) = corner;
      }
      if (together) block.sync();
      if (busy) {
        const auto inverses = reinterpret_cast<const Pair<R>&>(shared.inverses[start + lane.col()]);
        tile.solve_first(
            lane, [&](int r, int c) { return diagonal.at(start + r, c).conjugated(); },
            [&](T value, int parity) { return value * inverses.x[parity]; });
        BATCHLAS_UNROLL
        for (int i = 0; i < down; ++i) {
          if (top >= panel.cols) break;
          tile.x[i][0] = choose(i > own, tile.x[i][0], choose(i == own, corner, Pair<T>{}));
          if (i > own) diagonal.at(top + i * block_side + lane.row, lane.col()) = tile.x[i][0];
        }
      }
      if (together) block.sync();
      if (!busy) continue;
      const int col = panel.col + start + lane.col();
      Pair<T>* const copy = &factor.at(row + lane.row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < down; ++i) {
        if (top + i * block_side >= panel.cols && row + i * block_side < factor.rows)
          copy[i * block_side * Factor::width / 2] = tile.x[i][0];
      }
      store_first(tile, l, panel.n, row + lane.row, col);
      tile.advance(lane, (cols - 1 - start) / block_side,
                   [&](int j) { return diagonal.at(start + j * block_side + lane.row, lane.col()).conjugated(); });
    }
  }

  BATCHLAS_DEVICE void store_first(const Tile& tile, Item<T> l, int n, int row, int col) const {
    const auto each = [&](int above, const auto& visit) {
      BATCHLAS_UNROLL
      for (int index = 0; index < 2 * down; ++index) {
        const int lower = index / 2 * block_side;
        if (lower < n - row && lower - index % 2 >= col - row + above) visit(lower, index % 2);
      }
    };
    each(0, [&](int r, int e) { l.from(row, col).put(r, e, tile.x[r / block_side][0].x[e]); });
    if (call.fill) each(1, [&](int r, int e) { l.transposed().from(row, col).put(r, e, T{}); });
  }

  /// Factorises one block, which is `start` from the corner of the panel at `col`, and zeroes its upper triangle.
  BATCHLAS_DEVICE static void factor_block(BlockLane lane, Pair<T>& a, Shared& shared, int start, int col) {
    R pivot_of_row = 1;
    BATCHLAS_UNROLL
    for (int k = 0; k < block_side; ++k) {
      const T mine = a.x[k % 2];
      const R pivot = lane.from(k, k / 2, real(mine));
      const T left = lane.from(lane.row, k / 2, mine);
      const T above[2] = {lane.from(lane.col(), k / 2, mine), lane.from(lane.col() + 1, k / 2, mine)};
      const R inverse = SquareRoot<R>(pivot).inverse;
      if (lane.row == k) pivot_of_row = pivot;
      BATCHLAS_UNROLL
      for (int e = 0; e < 2; ++e) {
        if (lane.col() + e > k) a.x[e] = subtract_product(a.x[e], left * inverse, conj(above[e]) * inverse);
      }
      if (lane.pair == k / 2) a.x[k % 2] = mine * inverse;
    }
    const SquareRoot<R> root(pivot_of_row);
    BATCHLAS_UNROLL
    for (int e = 0; e < 2; ++e) {
      if (lane.col() + e >= lane.row) a.x[e] = make<T>(lane.col() + e == lane.row ? root.root : 0);
    }
    const uint32_t failed = lane.team.ballot(!(pivot_of_row > 0 && pivot_of_row < Constants<R>::infinity));
    if (lane.pair == 0) shared.inverses[start + lane.row] = root.inverse;
    // Of the rows that failed, the lane that begins the first one reports.
    if (failed << (31 - lane.team.lane()) == 1U << 31) shared.failure = min(shared.failure, col + start + lane.row + 1);
  }
};

}  // namespace

Refusal potrf_resident(const gpu::Stream& stream, const Potrf& call, const select::Knobs& knobs,
                       select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(),
                          [&]<class T>(T) { return Kernel<T>::launch(stream, call, knobs["warps"], scratch); });
}

}  // namespace batchlas::ops
