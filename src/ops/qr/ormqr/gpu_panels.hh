// Panels of reflectors, packed for the tensor cores. A panel is a column of squares of V from its diagonal down, and
// the transpose of the lower triangle M with which its reflectors turn C into C − V M Vᴴ C (Schreiber and Van Loan,
// 1989).
#pragma once

#include "batchlas/gpu/mma_chains.hh"
#include "device/warp_tile.hh"

namespace batchlas::ops::panels {

using namespace device;

/// The reflectors of a panel. A complex one is narrower, so that its products need no more registers.
template <class T>
inline constexpr int width = is_complex_v<T> ? 16 : 32;
template <class T>
inline constexpr int blocks = width<T> / block_side;

/// The transpose of a square of a matrix, in a warp's registers.
template <class T, int Across = blocks<T>>
using Tile = WarpTile<T, blocks<T>, Across, gpu::Range::Moderate>;

BATCHLAS_INLINE int64_t parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

/// A `Tile` in memory, whose rows are called lines. The entries of each block are shuffled so that a warp reads either
/// the block or its transpose without bank conflicts.
template <class T>
struct Square {
  static constexpr int size = width<T> * width<T>;
  static constexpr int chunks = size / Chunk<T>::size;

  alignas(16) T entries[size];

  BATCHLAS_DEVICE static int place(int i, int j, int line, int at) {
    return (i * blocks<T> + j) * block_side * block_side +
           ((line ^ line >> 2) * block_side + (at ^ ((line & 2) << 1 | (line & 4) >> 1)));
  }
  BATCHLAS_DEVICE T& operator()(int line, int at) { return entries[place(line >> 3, at >> 3, line & 7, at & 7)]; }
  BATCHLAS_DEVICE Chunk<T>& chunk(int index) { return reinterpret_cast<Chunk<T>*>(entries)[index]; }

  /// This lane's pair of block (i, j).
  BATCHLAS_DEVICE Pair<T>& along(BlockLane lane, int i, int j) {
    return reinterpret_cast<Pair<T>&>(entries[place(i, j, lane.row, lane.col())]);
  }
  /// This lane's pair of block (i, j) of the transpose.
  BATCHLAS_DEVICE Pair<T> across(BlockLane lane, int i, int j) const {
    return {{entries[place(j, i, lane.col(), lane.row)], entries[place(j, i, lane.col() + 1, lane.row)]}};
  }

  BATCHLAS_DEVICE void put(BlockLane lane, Tile<T>& tile) {
    tile.each([&](int i, int j, Pair<T> pair) { along(lane, i, j) = pair; });
  }

  /// A warp starts to copy a square from global memory.
  BATCHLAS_DEVICE void start_copy(gpu::Block block, Square& from) {
    const int lane = block.team<32>().lane();
    BATCHLAS_UNROLL
    for (int index = 0; index < chunks; index += 32)
      block.start_copy<16>(&chunk(lane) + index, &from.chunk(lane) + index);
  }
};

/// One item's panels in scratch.
template <class T>
struct Panels {
  Square<T>* data;
  int height;  ///< The squares down the first panel.

  /// The squares that the first `count` panels take.
  BATCHLAS_INLINE static int size(int height, int count) { return count * (2 * height + 3 - count) / 2; }

  BATCHLAS_DEVICE Square<T>& triangle(int panel) const { return data[size(height, panel)]; }
  BATCHLAS_DEVICE Square<T>& vectors(int panel, int level) const {
    return *gpu::as_base(&triangle(panel) + (1 + level - panel));
  }

  BATCHLAS_DEVICE void prefetch(gpu::Block block, int panel) const {
    block.prefetch(&triangle(panel), (1 + height - panel) * sizeof(Square<T>));
  }
};

/// One step along the depth of a product with a square A, which is one or two of its columns of blocks.
template <class T>
class Factor {
 public:
  static constexpr int depth = strip_blocks<T>;
  static constexpr int steps = blocks<T> / depth;

  Factor() = default;
  /// `a(i, k)` is a block of A.
  template <class Blocks>
  BATCHLAS_DEVICE Factor(BlockLane lane, int step, const Blocks& a) : step_(step) {
    Pair<T, depth> shares[blocks<T>];
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i) shares[i] = joined(i, a);
    lefts_ = {lane, shares};
  }

  /// Subtracts this step of A Bᵀ from `c`. `b(j, k)` is a block of B.
  template <int Across, class Blocks>
  BATCHLAS_DEVICE void subtract(BlockLane lane, Tile<T, Across>& c, const Blocks& b) const {
    // A column of blocks is two chains: those of its halves, or of its real and imaginary parts.
    constexpr int together = Across > 1 ? 2 : 1;
    constexpr bool complex = is_complex_v<T>;
    BATCHLAS_UNROLL
    for (int j = 0; j < Across; j += together) {
      const typename Lefts::Product::Right rights[] = {{lane, joined(j, b)}, {lane, joined(j + together - 1, b)}};
      RealOf<T> sums[2 * together][4];
      const auto entry = [&](int n, int e) -> RealOf<T>& {
        T& whole = c.x[(complex ? 0 : n % 2 * 2) + e / 2][j + n / 2].x[e % 2];
        if constexpr (complex) {
          return n % 2 == 0 ? whole.re : whole.im;
        } else {
          return whole;
        }
      };
      BATCHLAS_UNROLL
      for (int at = 0; at < 8 * together; ++at) sums[at / 4][at % 4] = entry(at / 4, at % 4);
      gpu::subtract_chains(
          sums, [&](int n) -> const auto& { return lefts_.each[complex ? 0 : n % 2].parts; },
          [&](int n) -> const auto& {
            return complex && n % 2 == 1 ? rights[n / 2].for_imaginary : rights[n / 2].for_real;
          });
      BATCHLAS_UNROLL
      for (int at = 0; at < 8 * together; ++at) entry(at / 4, at % 4) = sums[at / 4][at % 4];
    }
  }

 private:
  using Lefts = typename Tile<T>::template Lefts<depth>;

  template <class Blocks>
  BATCHLAS_DEVICE Pair<T, depth> joined(int i, const Blocks& block) const {
    Pair<T, depth> share;
    BATCHLAS_UNROLL
    for (int k = 0; k < depth; ++k) {
      const Pair<T> pair = block(i, step_ * depth + k);
      share.x[2 * k] = pair.x[0];
      share.x[2 * k + 1] = pair.x[1];
    }
    return share;
  }

  Lefts lefts_;
  int step_;
};

/// Subtracts A Bᵀ from `c`.
template <class T, int Across, class Left, class Right>
BATCHLAS_DEVICE void subtract_all(BlockLane lane, Tile<T, Across>& c, const Left& a, const Right& b) {
  BATCHLAS_UNROLL
  for (int step = 0; step < Factor<T>::steps; ++step) Factor<T>(lane, step, a).subtract(lane, c, b);
}

/// Calls `move(a, height, width)` for the part of `a` that a tile covers. For a whole tile that lies along memory,
/// constants take the place of the sizes and of one stride, which saves most of the instructions.
template <class T, class Move>
BATCHLAS_DEVICE void with_corner(Item<T> a, int rows, int cols, const Move& move) {
  const bool whole = rows >= width<T> && cols >= width<T>;
  if (whole && a.inc == 1) return move(Item<T>{a.data, 1, a.ld}, width<T>, width<T>);
  if (whole && a.ld == 1) return move(Item<T>{a.data, a.inc, 1}, width<T>, width<T>);
  move(a, rows, cols);
}

/// A warp finds Mᵀ from the upper triangle of −Vᵀ conj(V), a line in each lane. `tau(line)` is the factor of that
/// line's reflector I − tau v vᴴ, and they act in the order of their lines.
template <class T, class Taus>
BATCHLAS_DEVICE void find_triangle(BlockLane lane, Square<T>& gram, const Taus& tau, Square<T>& triangle) {
  const int col = lane.team.lane() % width<T>;
  T column[width<T>];
  BATCHLAS_UNROLL
  for (int line = 0; line < width<T>; ++line) column[line] = make<T>(line == col ? 1 : 0);
  BATCHLAS_UNROLL
  for (int line = 0; line < width<T>; ++line) {
    const T entry = column[line] * tau(line);
    column[line] = entry;
    BATCHLAS_UNROLL
    for (int later = (line + 1) & -2; later < width<T>; later += 2) {
      const Pair<T> pair = reinterpret_cast<Pair<T>&>(gram(line, later));
      if (later > line) column[later] = add_product(column[later], pair.x[0], entry);
      column[later + 1] = add_product(column[later + 1], pair.x[1], entry);
    }
  }
  if (lane.team.lane() != col) return;
  Square<T>& to = *gpu::as_base(&triangle);
  BATCHLAS_UNROLL
  for (int at = 0; at < width<T>; at += 2) reinterpret_cast<Pair<T>&>(to(col, at)) = {{column[at], column[at + 1]}};
}

}  // namespace batchlas::ops::panels
