// Applies a panel of 32 reflectors, which the block holds in shared memory, on the tensor cores. Each warp has its own
// columns of C in scratch, and walks down them twice: for W = Vᴴ C, and for C −= V W. In between, a substitution with
// the panel's Gram matrix turns W into the weights that the reflectors would have had one at a time. That is the UT
// form of the WY representation (Joffrain and others, 2006), arranged so that a tau may be 0.
#pragma once

#include "device/warp_tile.hh"

namespace batchlas::ops::reflections {

using namespace device;

inline constexpr int width = 32;

/// Columns in scratch, each of which is a row of `Strips`. A power of two has brought each to a moderate size.
template <class T, int Down>
struct Columns {
  using R = RealOf<T>;
  using Tile = WarpTile<T, Down, width / block_side, gpu::Range::Moderate>;

  Strips<T> entries;
  R* units;  ///< What undoes each column's scaling.

  /// The entries of scratch for `count` columns of `length`.
  BATCHLAS_INLINE static int64_t size(int64_t length, int64_t count) { return (Strips<T>::padded(length) + 1) * count; }
  BATCHLAS_DEVICE static Columns in(T* scratch, int count) {
    return {{scratch + count, count}, reinterpret_cast<R*>(scratch)};
  }

  /// From column `col` and row `row` on, which begins a strip.
  BATCHLAS_DEVICE Columns from(int col, int row = 0) const { return {{&entries(col, row), entries.rows}, units + col}; }

  /// Sets a warp's columns. `load(tile, row)` gives the transpose of their rows from `row` on, with zeros beyond the
  /// matrix. A column that is not finite becomes NaN throughout.
  template <class Load>
  BATCHLAS_DEVICE void take(BlockLane lane, int rows, const Load& load) const {
    Magnitude<R> sizes[Down];
    walk(
        lane, rows, load,
        [&](int i, Pair<T> pair, Pair<T>& stored) {
          sizes[i].see(pair.x[0]);
          sizes[i].see(pair.x[1]);
          stored = pair;
        },
        [](Tile&, int) {});
    R factors[Down];
    bool scales = false;
    BATCHLAS_UNROLL
    for (int i = 0; i < Down; ++i) {
      const R largest = lane.team.resized<4>().max(sizes[i].finite() ? sizes[i].largest : Constants<R>::infinity);
      const bool moderate = largest == 0 || (largest > R(0x1p-10) && largest < R(0x1p10));
      const UnitScale<R> scale(moderate ? 1 : largest);
      factors[i] = scale.factor + largest * 0;
      if (lane.pair == 0) units[i * block_side + lane.row] = scale.inverse;
      scales |= !moderate;
    }
    if (!lane.team.any_in_subgroup(scales)) return;
    BATCHLAS_ROLLED
    for (int row = lane.col(); row < rows; row += block_side) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) {
        Pair<T>& pair = entries.at(i * block_side + lane.row, row);
        pair = {{pair.x[0] * factors[i], choose(row + 1 < rows, pair.x[1] * factors[i], T{})}};
      }
    }
  }

  /// Writes a warp's first `count` columns to the transpose `to`. The scaling is undone where the row is at most
  /// `diagonal` more than the column.
  BATCHLAS_DEVICE void give(BlockLane lane, int rows, int count, Item<T> to, int diagonal) const {
    R own[Down];
    BATCHLAS_UNROLL
    for (int i = 0; i < Down; ++i) own[i] = units[i * block_side + lane.row];
    walk(
        lane, rows, [](Tile& tile, int) { tile = {}; }, [](int, Pair<T>& pair, Pair<T> stored) { pair = stored; },
        [&](Tile& tile, int first) {
          const Item<T> corner = to.from(lane.row, first + lane.col());
          const int above = diagonal + lane.row - first - lane.col();
          tile.each_entry(lane, count, rows - first, [&](T entry, int col, int row) {
            corner.put(col, row, entry * (row - col <= above ? own[col / block_side] : 1));
          });
        });
  }

 private:
  /// For each tile down the columns: `before(tile, row)`, `visit(i, its pair, that in scratch)` for each block,
  /// `after`.
  template <class Before, class Visit, class After>
  BATCHLAS_DEVICE void walk(BlockLane lane, int rows, const Before& before, const Visit& visit,
                            const After& after) const {
    BATCHLAS_ROLLED
    for (int row = 0; row < rows; row += Tile::cols) {
      Tile tile;
      before(tile, row);
      const Strips<T> own{&entries(lane.row, row) + lane.col(), entries.rows};
      tile.each([&](int i, int j, Pair<T>& pair) {
        if (row + j * block_side < Strips<T>::padded(rows)) visit(i, pair, own.at(i * block_side, j * block_side));
      });
      after(tile, row);
    }
  }
};

/// The reflectors act in the order of their lines, and each is I − tau v vᴴ.
template <class T, int Down>
class Panel {
 public:
  using Tile = typename Columns<T, Down>::Tile;
  static constexpr int blocks = strip_blocks<T>;
  using Share = Pair<T, blocks>;

  /// The lines follow it.
  struct Shared {
    alignas(16) T gram[width * width];
    T taus[width];
  };

  static int64_t shared_bytes(int64_t length) { return sizeof(Shared) + width * Lines<T>::ld_for(length) * sizeof(T); }

  BATCHLAS_DEVICE Panel(Shared& shared, int64_t length)
      : shared(shared), v{reinterpret_cast<T*>(&shared + 1), Lines<T>::ld_for(length)} {}

  /// The warps share out the Gram matrix of lines of `rows` entries. A barrier must precede and follow it. Equal terms
  /// all round the same way, which would show in the orthogonality of Q, so each strip has a sum of its own.
  BATCHLAS_DEVICE void find_gram(gpu::Block block, BlockLane lane, int rows) const {
    BATCHLAS_ROLLED
    for (int task = lane.warp; task < 3; task += block.threads() / 32) {
      const int row = (task + 1) / 2 * 16 + lane.row;
      const int col = task / 2 * 16;
      using Part = WarpTile<T, 2, 2, gpu::Range::Moderate>;
      Part sum{};
      BATCHLAS_UNROLL_BY(2)
      for (int strip = 0; strip * Strips<T>::width < rows; ++strip) {
        Part part{};
        part.subtract(
            lane, 1, [&](int i, int) { return v.share(row + i * block_side, strip, lane.pair).conjugated(); },
            [&](int j, int) { return v.share(col + j * block_side + lane.row, strip, lane.pair); }, [](int) {});
        sum.each([&](int i, int j, Pair<T>& pair) {
          pair = {{pair.x[0] - part.x[i][j].x[0], pair.x[1] - part.x[i][j].x[1]}};
        });
      }
      sum.each([&](int i, int j, Pair<T> pair) {
        gram().at(row + i * block_side, col + j * block_side + lane.col()) = pair;
      });
    }
  }

  /// Reflects a warp's columns, which have `rows` rows from the lines' first on.
  BATCHLAS_DEVICE void apply(BlockLane lane, Strips<T> c, int rows) const {
    const int strips = (rows + Strips<T>::width - 1) / Strips<T>::width;
    const auto prefetch = [&](int strip) { c.prefetch(lane.team.lane() % Tile::rows, strip); };
    Tile w{};
    w.subtract(
        lane, strips, [&](int i, int k) { return c.share(i * block_side + lane.row, k, lane.pair); },
        [&](int j, int k) { return v.share(j * block_side + lane.row, k, lane.pair).conjugated(); }, prefetch);

    using Piece = WarpTile<T, Down, blocks, gpu::Range::Moderate>;
    constexpr int steps = width / Strips<T>::width;
    typename Piece::template Lefts<blocks> weights[steps];
    BATCHLAS_UNROLL
    for (int step = 0; step < steps; ++step) {
      Share found[Down];
      BATCHLAS_UNROLL
      for (int b = 0; b < blocks; ++b) {
        const int start = (step * blocks + b) * block_side;
        const auto entries = [&](int row, int col) { return gram().at(start + row, start + col); };
        w.solve_first(lane, entries, [&](T x, int parity) { return x * shared.taus[start + lane.col() + parity]; });
        BATCHLAS_UNROLL
        for (int at = 0; at < 2 * Down; ++at) found[at / 2].x[2 * b + at % 2] = -w.x[at / 2][0].x[at % 2];
        w.advance(lane, (width - 1 - start) / block_side,
                  [&](int j) { return entries(j * block_side + lane.row, lane.col()); });
      }
      weights[step] = {lane, found};
    }

    // A lane's share of a strip is a run of rows, so the blocks of a piece take the strip's rows in turn. The walk goes
    // back up, to meet what is still in the cache.
    BATCHLAS_ROLLED
    for (int strip = strips - 1; strip >= 0; --strip) {
      if (strip >= Tile::steps_ahead) prefetch(strip - Tile::steps_ahead);
      Piece piece;
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) {
        const Share own = c.share(i * block_side + lane.row, strip, lane.pair);
        BATCHLAS_UNROLL
        for (int at = 0; at < 2 * blocks; ++at) piece.x[i][at % blocks].x[at / blocks] = own.x[at];
      }
      BATCHLAS_UNROLL
      for (int step = 0; step < steps; ++step) {
        Share right[blocks];
        BATCHLAS_UNROLL
        for (int at = 0; at < 2 * blocks; ++at) {
          const int line = (step * blocks + at / 2) * block_side + lane.col() + at % 2;
          const int row = strip * Strips<T>::width + blocks * lane.row;
          const Pair<T> entries = blocks == 2 ? v.pair(line, row) : Pair<T>{{v(line, row)}};
          BATCHLAS_UNROLL
          for (int b = 0; b < blocks; ++b) right[b].x[at] = entries.x[b];
        }
        BATCHLAS_UNROLL
        for (int b = 0; b < blocks; ++b) piece.subtract_from(b, weights[step], {lane, right[b]});
      }
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) {
        Share own;
        BATCHLAS_UNROLL
        for (int at = 0; at < 2 * blocks; ++at) own.x[at] = piece.x[i][at % blocks].x[at / blocks];
        c.share(i * block_side + lane.row, strip, lane.pair) = own;
      }
    }
  }

  Shared& shared;
  Lines<T> v;

 private:
  BATCHLAS_DEVICE Strips<T, 1> gram() const { return {shared.gram, width}; }
};

}  // namespace batchlas::ops::reflections
