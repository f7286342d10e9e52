// Applies a lower trapezoid in shared memory to columns in global memory: it solves with the triangle at the top, and
// subtracts the product from the rows below. Each warp takes 16 columns, keeps their solved rows in registers as a
// factor for the tensor cores, and streams the other rows past. Rows are gathered as they are read, which makes the
// exchanges.
#pragma once

#include "batchlas/gpu/multipliers.hh"
#include "device/warp_tile.hh"
#include "ops/lu/getrf/gpu_shared_matrix.hh"

namespace batchlas::ops::blocked_lu {

/// The rows in global memory that a row of the trapezoid is read from and written to. Either may be `none`.
struct alignas(8) Route {
  static constexpr int none = -1;
  int source = none;
  int target = none;
};

struct Columns {
  int first = 0;
  int end = 0;
};

/// A column may be its own source, if each row below the triangle comes from itself or from a row that is written last:
/// one of the triangle's, or a late one.
template <class T, bool Divides = false>
struct Sweep {
  static constexpr int width = 2 * side;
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
      const Own own[2] = {{*this, first + lane.row, columns.end}, {*this, first + side + lane.row, columns.end}};
      run(block, lane, own, {first < columns.end ? strips : 0, lane.warp & ((1 << bits) - 1), 1 << bits});
    }
  }

 private:
  using Product = BlockProduct<T, gpu::Range::Any, granule>;
  using Single = BlockProduct<T, gpu::Range::Any, 1>;
  using Left = typename Product::Left;

  /// A warp's part in its columns.
  struct Turn {
    int strips;  ///< 0 if it only meets the others.
    int number;
    int warps;

    BATCHLAS_DEVICE void sync(gpu::Block block, int line = __builtin_LINE()) const {
      warps == 1 ? block.team<32>().sync(line) : block.sync(line);
    }
  };

  /// One of a lane's two columns.
  struct Own {
    T* from;
    T* to;
    int one;  ///< The row of the triangle in which a fresh column has its 1; else negative.
    bool reads;
    bool writes;

    BATCHLAS_DEVICE Own(const Sweep& sweep, int col, int end)
        : from(sweep.from.from(0, col).data),
          to(sweep.to.from(0, col).data),
          one(col < sweep.fresh.end ? col - sweep.fresh.first : -1),
          reads(col < end && one < 0),
          writes(col < end) {}
  };

  /// In this form it is one instruction.
  BATCHLAS_DEVICE static T* moved(T* entry, int rows, int inc) {
    return gpu::as_base(reinterpret_cast<T*>(reinterpret_cast<char*>(entry) + int64_t{rows} * (inc * int{sizeof(T)})));
  }

  BATCHLAS_DEVICE T read(const Own& own, Route route, T otherwise = {}) const {
    const T* const entry = moved(own.from, route.source, from.inc);
    if (own.reads & (route.source >= 0)) otherwise = gpu::load(entry);
    return otherwise;
  }

  BATCHLAS_DEVICE void write(const Own& own, Route route, T value) const {
    T* const entry = moved(own.to, route.target, to.inc);
    if (own.writes & (route.target >= 0)) gpu::store(entry, value);
  }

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

  BATCHLAS_DEVICE void run(gpu::Block block, BlockLane lane, const Own (&own)[2], Turn turn) const {
    // The blocks are transposed: a lane has two rows of each of its columns.
    WarpTile<T, 2, 1, gpu::Range::Any> u[most_strips];
    BATCHLAS_UNROLL
    for (int s = 0; s < most_strips; ++s) {
      u[s] = {};
      if (s - s % granule >= turn.strips) continue;
      u[s].each([&](int h, int /*j*/, Pair<T>& pair) {
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          const int row = s * side + lane.col() + e;
          pair.x[e] = read(own[h], routes[row], make<T>(own[h].one == row ? 1 : 0));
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
    for (int s = 0; s < most_strips; ++s) {
      if (s % granule == 0 && s >= strips) break;
      const Route ways[2] = {routes[s * side + lane.col()], routes[s * side + lane.col() + 1]};
      u[s].each([&](int h, int /*j*/, const Pair<T>& pair) {
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          const auto& parts = lefts[s / granule].parts;
          T value = make<T>(gpu::entry_of(parts[s % granule], 2 * h + e, real(pair.x[e])));
          if constexpr (is_complex_v<T>) value.im = gpu::entry_of(parts[1], 2 * h + e, imag(pair.x[e]));
          write(own[h], ways[e], value);
        }
      });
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

  BATCHLAS_DEVICE void stream(BlockLane lane, const Own (&own)[2], const Left (&lefts)[most_strips / granule],
                              int begin, int end, Turn turn) const {
    constexpr int down = sizeof(T) == 16 ? 1 : 2;
    const int at = Strip<T>::place(row_of(lane.row / 2, lane.row % 2)) ^ lane.col();
    BATCHLAS_ROLLED
    for (int top = begin + turn.number * down * side; top < end; top += turn.warps * down * side) {
      Route ways[2 * down];
      T given[2 * down][2];
      BATCHLAS_UNROLL
      for (int i = 0; i < 2 * down; ++i) {
        ways[i] = granule == down || top + i / 2 * side < end ? routes[top + i / 2 * side + row_of(lane.pair, i % 2)]
                                                              : Route{};
        BATCHLAS_UNROLL
        for (int h = 0; h < 2; ++h) given[i][h] = read(own[h], ways[i]);
      }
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
      BATCHLAS_UNROLL
      for (int i = 0; i < 2 * down; ++i) {
        BATCHLAS_UNROLL
        for (int h = 0; h < 2; ++h) write(own[h], ways[i], given[i][h] + sums[i / 2][h].x[i % 2]);
      }
    }
  }
};

}  // namespace batchlas::ops::blocked_lu
