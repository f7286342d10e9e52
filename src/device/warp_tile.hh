// A tile of a factorisation in the registers of a warp, laid out for the tensor cores. It is made of 8 x 8 blocks, of
// which each lane holds a pair of neighbouring entries of one row.
#pragma once

#include "batchlas/gpu/mma.hh"
#include "device/tile_memory.hh"

namespace batchlas::device {

/// A lane's place in each block.
struct BlockLane {
  gpu::Team<32> team;
  int row;
  int pair;
  int warp;  ///< It comes from a shuffle, so the compiler knows that a branch on it keeps the warp together.

  BATCHLAS_DEVICE explicit BlockLane(gpu::Block block)
      : team(block.team<32>()), row(team.lane() / 4), pair(team.lane() % 4), warp(team.broadcast(team.index(), 0)) {}

  BATCHLAS_DEVICE int col() const { return 2 * pair; }
  /// The value of the lane that holds `pair` of `row`.
  template <class T>
  BATCHLAS_DEVICE T from(int row, int pair, T value) const {
    return team.broadcast(value, row * 4 + pair);
  }
};

/// The factors of C −= A Bᵀ for two blocks of C, one above the other, and a depth of `Blocks` blocks. A complex product
/// takes four real ones.
template <class T, gpu::Range Sizes, int Blocks>
struct BlockProduct {
  using R = RealOf<T>;
  using Mma = gpu::BlockMma<R, Sizes>;
  using Share = Pair<T, Blocks>;
  static constexpr bool complex = is_complex_v<T>;
  static constexpr int terms = complex ? 2 : Blocks;
  static_assert(!complex || Blocks == 1);

  /// Entry `e` of a pair in one of the real terms.
  BATCHLAS_DEVICE static R part(const Share& share, int term, int e) {
    return complex && term == 1 ? imag(share.x[e]) : real(share.x[2 * term % (2 * Blocks) + e]);
  }

  struct Left {
    typename Mma::Left parts[terms];

    Left() = default;
    BATCHLAS_DEVICE Left(BlockLane lane, const Share& top, const Share& bottom) {
      BATCHLAS_UNROLL
      for (int t = 0; t < terms; ++t)
        parts[t] = {lane.team, {part(top, t, 0), part(top, t, 1), part(bottom, t, 0), part(bottom, t, 1)}};
    }
  };

  struct Right {
    typename Mma::Right for_real[terms];
    typename Mma::Right for_imaginary[terms];

    BATCHLAS_DEVICE Right(BlockLane lane, const Share& b) {
      BATCHLAS_UNROLL
      for (int t = 0; t < terms; ++t) for_real[t] = {lane.team, {part(b, t, 0), part(b, t, 1)}};
      if constexpr (complex) {
        for_imaginary[0] = for_real[1];
        for_imaginary[1] = for_real[0];
        for_real[1] = {lane.team, {-part(b, 1, 0), -part(b, 1, 1)}};
      }
    }
  };

  BATCHLAS_DEVICE static void subtract(Pair<T>& top, Pair<T>& bottom, const Left& a, const Right& b) {
    R re[4] = {real(top.x[0]), real(top.x[1]), real(bottom.x[0]), real(bottom.x[1])};
    R im[4] = {imag(top.x[0]), imag(top.x[1]), imag(bottom.x[0]), imag(bottom.x[1])};
    Mma::subtract(re, a.parts, b.for_real);
    if constexpr (complex) Mma::subtract(im, a.parts, b.for_imaginary);
    top = {{make<T>(re[0], im[0]), make<T>(re[1], im[1])}};
    bottom = {{make<T>(re[2], im[2]), make<T>(re[3], im[3])}};
  }
};

/// `Down` x `Across` blocks.
template <class T, int Down, int Across, gpu::Range Sizes>
class WarpTile {
 public:
  static_assert(Down % 2 == 0);
  static constexpr int rows = Down * block_side;
  static constexpr int cols = Across * block_side;

  Pair<T> x[Down][Across];

  /// Calls `visit(i, j, pair)` for each block.
  template <class Visit>
  BATCHLAS_DEVICE void each(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int index = 0; index < Down * Across; ++index)
      visit(index % Down, index / Down, x[index % Down][index / Down]);
  }

  /// Calls `visit(entry, row, col)` for this lane's entries in the first `height` rows and `width` columns. The row and
  /// the column count from the lane's first.
  template <class Visit>
  BATCHLAS_DEVICE void each_entry(BlockLane lane, int height, int width, const Visit& visit) {
    BATCHLAS_UNROLL
    for (int i = 0; i < Down; ++i) {
      const int end = i * block_side < height - lane.row ? width - lane.col() : 0;
      BATCHLAS_UNROLL
      for (int at = 0; at < 2 * Across; ++at) {
        const int col = at / 2 * block_side + at % 2;
        if (col < end) visit(x[i][at / 2].x[at % 2], i * block_side, col);
      }
    }
  }

  /// Takes the top left corner of `a`, and zeros beyond its `height` and `width`.
  BATCHLAS_DEVICE void load(BlockLane lane, Item<T> a, int height, int width) {
    a = a.from(lane.row, lane.col());
    *this = {};
    each_entry(lane, height, width, [&](T& entry, int row, int col) { entry = a.get(row, col); });
  }

  BATCHLAS_DEVICE void store(BlockLane lane, Item<T> a, int height, int width) {
    a = a.from(lane.row, lane.col());
    each_entry(lane, height, width, [&](T entry, int row, int col) { a.put(row, col, entry); });
  }

  /// Solves X Lᵀ = C for the first column of blocks, by substitution. `lower(row, col)` gives a pair of the 8 x 8
  /// triangle L, and `divide(x, parity)` divides by the diagonal entry of this lane's first or second column.
  template <class Lower, class Divide>
  BATCHLAS_DEVICE void solve_first(BlockLane lane, const Lower& lower, const Divide& divide) {
    const T inner = lower(lane.col() + 1, lane.col()).x[0];
    const auto solved = [&](Pair<T> c) {
      const T first = divide(c.x[0], 0);
      return Pair<T>{{first, divide(subtract_product(c.x[1], first, inner), 1)}};
    };
    BATCHLAS_UNROLL
    for (int pair = 0; pair < 3; ++pair) {
      const Pair<T> l[2] = {lower(lane.col(), 2 * pair), lower(lane.col() + 1, 2 * pair)};
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) {
        const Pair<T> known = lane.from(lane.row, pair, solved(x[i][0]));
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          T& c = x[i][0].x[e];
          if (lane.pair > pair) c = subtract_product(subtract_product(c, known.x[0], l[e].x[0]), known.x[1], l[e].x[1]);
        }
      }
    }
    BATCHLAS_UNROLL
    for (int i = 0; i < Down; ++i) x[i][0] = solved(x[i][0]);
  }

  /// A column of the left factor of a product, ready for the tensor cores.
  template <int Blocks>
  struct Lefts {
    using Product = BlockProduct<T, Sizes, Blocks>;
    typename Product::Left each[Down / 2];

    Lefts() = default;
    BATCHLAS_DEVICE Lefts(BlockLane lane, const Pair<T, Blocks> (&a)[Down]) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; i += 2) each[i / 2] = {lane, a[i], a[i + 1]};
    }
  };

  template <int Blocks>
  BATCHLAS_DEVICE void subtract_from(int j, const Lefts<Blocks>& lefts,
                                     const typename BlockProduct<T, Sizes, Blocks>::Right& right) {
    BATCHLAS_UNROLL
    for (int i = 0; i < Down; i += 2) Lefts<Blocks>::Product::subtract(x[i][j], x[i + 1][j], lefts.each[i / 2], right);
  }
};

}  // namespace batchlas::device
