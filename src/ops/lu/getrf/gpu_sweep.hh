// Applies a lower trapezoid in shared memory to columns in global memory: it solves with the triangle at the top, and
// subtracts the product from the rows below. Each warp takes 16 columns, keeps their solved rows in registers as a
// factor for the tensor cores, and streams the other rows past. Rows are gathered as they are read, which makes the
// exchanges.
#pragma once

#include "batchlas/gpu/multipliers.hh"
#include "ops/lu/getrf/gpu_routes.hh"
#include "ops/lu/getrf/gpu_shared_matrix.hh"

namespace batchlas::ops::blocked_lu {

/// A column may be its own source, if each row below the triangle comes from itself or from a row that is written last:
/// one of the triangle's, or a late one.
template <class T, bool Divides = false>
struct Sweep {
  static constexpr int width = WarpColumns<T>::width;
  /// The strips that one product takes. The triangle's order and the height are multiples of that many.
  static constexpr int granule = strip_blocks<T>;
  static constexpr int most_strips = is_complex_v<T> ? 4 : 8;

  SharedMatrix<T> panel;
  int strips;
  int height;
  const Route* routes;
  Item<T> from;
  Item<T> to;
  Columns fresh{};  ///< These start as the identity in the triangle's rows, and as zero below.
  int late = 0;     ///< The last rows, which are written with those of the triangle.
  int divided = 0;  ///< With `Divides`, the first rows whose diagonal is not taken to be 1.

  BATCHLAS_INLINE static int padded(int size) { return (size + granule * side - 1) & -(granule * side); }

  /// As one of `blocks` blocks. Where a block has more warps than it needs for its columns, they share the rows too.
  BATCHLAS_DEVICE void run(gpu::Block block, Columns columns, int rank = 0, int blocks = 1) const {
    const BlockLane lane(block);
    const int warps = block.threads() / 32;
    BATCHLAS_ROLLED
    for (int start = columns.first + rank * width; start < columns.end; start += warps * blocks * width) {
      int bits = 0;
      while ((warps >> bits) % 2 == 0 && start + (warps >> (bits + 1)) * blocks * width >= columns.end) ++bits;
      const int first = start + (lane.warp >> bits) * blocks * width;
      run(block, lane, {first, columns.end},
          {first < columns.end ? strips : 0, lane.warp & ((1 << bits) - 1), 1 << bits});
    }
  }

 private:
  using Product = BlockProduct<T, gpu::Range::Any, granule>;
  using Single = BlockProduct<T, gpu::Range::Any, 1>;
  using Left = typename Product::Left;
  using Tile = typename WarpColumns<T>::Tile;
  static constexpr int down = WarpColumns<T>::down;

  /// A warp's part in its columns.
  struct Turn {
    int strips;  ///< 0 if it only meets the others.
    int number;
    int warps;

    BATCHLAS_DEVICE void sync(gpu::Block block, int line = __builtin_LINE()) const {
      warps == 1 ? block.team<32>().sync(line) : block.sync(line);
    }
  };

  /// Subtracts the product with the block of the panel that starts in `strip`, where a lane's pair is `at`.
  BATCHLAS_DEVICE void subtract(BlockLane lane, Pair<T>& first, Pair<T>& second, const Left& left, Strip<T> strip,
                                int at) const {
    const Pair<T> pair = strip.pair(at);
    if constexpr (granule == 1) {
      Product::subtract(first, second, left, {lane, pair});
    } else if constexpr (const Pair<T> next = strip.pair(panel.stride + at); Divides) {
      Product::subtract(first, second, left, {lane, {{pair.x[0], pair.x[1], next.x[0], next.x[1]}}});
    } else {
      T sums[4] = {first.x[0], first.x[1], second.x[0], second.x[1]};
      Product::Mma::subtract(sums, left.parts,
                             {gpu::as_multipliers(lane.team, pair.x), gpu::as_multipliers(lane.team, next.x)});
      first = {{sums[0], sums[1]}};
      second = {{sums[2], sums[3]}};
    }
  }

  BATCHLAS_DEVICE void run(gpu::Block block, BlockLane lane, Columns columns, Turn turn) const {
    const WarpColumns<T> own(lane, from, to, columns, fresh);
    const auto routes_from = [&](int s) {
      return [&, s](int i) { return s + i / 2 < strips ? routes[(s + i / 2) * side + lane.col() + i % 2] : Route{}; };
    };
    Tile tops[most_strips / down] = {};
    BATCHLAS_UNROLL
    for (int s = 0; s < most_strips; s += down) {
      if (s < turn.strips) own.read(tops[s / down], routes_from(s));
    }
    // The blocks are transposed: a lane has two rows of each of its columns.
    WarpTile<T, 2, 1, gpu::Range::Any> u[most_strips];
    BATCHLAS_UNROLL
    for (int s = 0; s < most_strips; ++s) {
      if (s % down == 0 && s < turn.strips) own.trade(tops[s / down]);
      u[s].each([&](int h, int /*j*/, Pair<T>& pair) {
        const int col = columns.first + h * side + lane.row;
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          const bool one = col < fresh.end && col - fresh.first == s * side + lane.col() + e;
          pair.x[e] = choose(one, make<T>(1), tops[s / down][h][2 * (s % down) + e]);
        }
      });
    }

    Left lefts[most_strips / granule];
    const int at = Strip<T>::place(lane.row) ^ lane.col();
    BATCHLAS_UNROLL
    for (int part = 0; part < most_strips / granule; ++part) {
      // What is left unset would hold its registers throughout the kernel.
      lefts[part] = {};
      if (part * granule >= turn.strips) continue;
      typename Product::Share shares[2];
      BATCHLAS_UNROLL
      for (int b = 0; b < granule; ++b) {
        const int s = part * granule + b;
        auto& x = u[s].x;
        BATCHLAS_UNROLL
        for (int earlier = 0; earlier < part; ++earlier)
          subtract(lane, x[0][0], x[1][0], lefts[earlier], panel.strip(earlier * granule).pinned().from(s * side), at);
        if (b > 0) {
          Single::subtract(x[0][0], x[1][0], {lane, u[s - b].x[0][0], u[s - b].x[1][0]},
                           {lane, panel.strip(s - b).pair(s * side * side + at)});
        }
        solve_diagonal(lane, s, u[s]);
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) shares[i / 2].x[2 * b + i % 2] = x[i / 2][0].x[i % 2];
      }
      lefts[part] = {lane, shares[0], shares[1]};
    }

    BATCHLAS_ROLLED
    for (int round = 0; round < 2; ++round) {
      turn.sync(block);
      if (turn.strips > 0)
        stream(lane, own, lefts, round == 0 ? strips * side : height - late, height - (round == 0 ? late : 0), turn);
    }
    if (turn.strips == 0 || turn.number > 0) return;
    BATCHLAS_UNROLL
    for (int first = 0; first < most_strips; first += down) {
      if (first >= strips) break;
      Tile tile;
      BATCHLAS_UNROLL
      for (int index = 0; index < 4 * down; ++index) {
        const int s = first + index / 4;
        const T known = u[s].x[index / 2 % 2][0].x[index % 2];
        const auto& parts = lefts[s / granule].parts;
        T& entry = tile[index / 2 % 2][index / 4 * 2 + index % 2];
        entry = make<T>(gpu::entry_of(parts[s % granule], index % 4, real(known)));
        if constexpr (is_complex_v<T>) entry.im = gpu::entry_of(parts[1], index % 4, imag(known));
      }
      own.trade(tile);
      own.write(tile, routes_from(first));
    }
  }

  BATCHLAS_DEVICE void solve_diagonal(BlockLane lane, int s, WarpTile<T, 2, 1, gpu::Range::Any>& u) const {
    const Strip<T> diagonal = panel.strip(s).from(s * side);
    const auto lower = [&](int row, int col) { return diagonal.pair(Strip<T>::place(row) ^ col); };
    if constexpr (Divides) {
      const auto divisor = [&](int k) {
        return Divisor<T>(choose(s * side + k < divided, diagonal(k, k), make<T>(1)));
      };
      const Divisor<T> divisors[2] = {divisor(lane.col()), divisor(lane.col() + 1)};
      u.solve_first(lane, lower, [&](T value, int parity) { return divisors[parity].divide(value); });
    } else {
      u.solve_first(lane, lower, [](T value, int /*parity*/) { return value; });
    }
  }

  /// Four lanes have four neighbouring rows, in an order that also keeps the panel's rows in different banks.
  BATCHLAS_DEVICE static int row_of(int pair, int e) { return e == 0 ? pair : side - 1 - pair; }

  BATCHLAS_DEVICE void stream(BlockLane lane, const WarpColumns<T>& own, const Left (&lefts)[most_strips / granule],
                              int begin, int end, Turn turn) const {
    const int at = Strip<T>::place(row_of(lane.row / 2, lane.row % 2)) ^ lane.col();
    BATCHLAS_ROLLED
    for (int top = begin + turn.number * down * side; top < end; top += turn.warps * down * side) {
      const auto routes_from = [&](int first) {
        return [&, first](int i) {
          const int row = first + i / 2 * side;
          return granule == down || row < end ? routes[row + row_of(lane.pair, i % 2)] : Route{};
        };
      };
      const auto route = routes_from(top);
      if (const int later = top + 2 * turn.warps * down * side; later < end) own.prefetch(routes_from(later));
      Tile given;
      own.read(given, route);
      // The products start from zero, so that they need not wait for the reads.
      Pair<T> sums[down][2] = {};
      BATCHLAS_UNROLL
      for (int part = 0; part < most_strips / granule; ++part) {
        if (part * granule >= strips) break;
        const Strip<T> strip = panel.strip(part * granule).from(top).pinned();
        BATCHLAS_UNROLL
        for (int i = 0; i < down; ++i)
          subtract(lane, sums[i][0], sums[i][1], lefts[part],
                   strip.from(granule == down || top + i * side < end ? i * side : 0), at);
      }
      Tile tile;
      BATCHLAS_UNROLL
      for (int index = 0; index < 4 * down; ++index)
        tile[index % 2][index / 2] = sums[index / 4][index % 2].x[index / 2 % 2];
      own.trade(tile);
      BATCHLAS_UNROLL
      for (int index = 0; index < 4 * down; ++index)
        tile[index % 2][index / 2] = given[index % 2][index / 2] + tile[index % 2][index / 2];
      own.write(tile, route);
    }
  }
};

}  // namespace batchlas::ops::blocked_lu
