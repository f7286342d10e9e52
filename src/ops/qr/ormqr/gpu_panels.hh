// Panels of reflectors, packed for the tensor cores. A panel is a column of squares of V from its diagonal down, and
// the lower triangle M with which its reflectors turn C into C − V M Vᴴ C (Schreiber and Van Loan, 1989).
#pragma once

#include "device/warp_tile.hh"

namespace batchlas::ops::panels {

using namespace device;

/// The reflectors of a panel. A complex one is narrower, so that its products need no more registers.
template <class T>
inline constexpr int width = is_complex_v<T> ? 16 : 32;
template <class T>
inline constexpr int blocks = width<T> / block_side;

/// The transpose of a square of a matrix, in a warp's registers.
template <class T>
using Tile = WarpTile<T, blocks<T>, blocks<T>, gpu::Range::Moderate>;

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
  BATCHLAS_DEVICE Tile<T> get(BlockLane lane) {
    Tile<T> tile;
    tile.each([&](int i, int j, Pair<T>& pair) { pair = along(lane, i, j); });
    return tile;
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
  BATCHLAS_DEVICE Square<T>& vectors(int panel, int level) const { return (&triangle(panel))[1 + level - panel]; }
};

/// One step along the depth of a product with a tile A, which is one or two of its columns of blocks.
template <class T>
class Factor {
 public:
  static constexpr int depth = strip_blocks<T>;
  static constexpr int steps = blocks<T> / depth;

  Factor() = default;
  BATCHLAS_DEVICE Factor(BlockLane lane, const Tile<T>& a, int step) : step_(step) {
    Pair<T, depth> shares[blocks<T>];
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i) shares[i] = joined([&](int k) { return a.x[i][k]; });
    lefts_ = {lane, shares};
  }

  /// Subtracts this step of A Bᵀ from the columns of blocks of `c` from `first` on. `b(j, k)` is a block of B.
  template <class Blocks>
  BATCHLAS_DEVICE void subtract(BlockLane lane, Tile<T>& c, int first, const Blocks& b) const {
    BATCHLAS_UNROLL
    for (int j = 0; j < blocks<T>; ++j) {
      if (j >= first) c.subtract_from(j, lefts_, {lane, joined([&](int k) { return b(j, k); })});
    }
  }

 private:
  template <class Blocks>
  BATCHLAS_DEVICE Pair<T, depth> joined(const Blocks& block) const {
    Pair<T, depth> share;
    BATCHLAS_UNROLL
    for (int k = 0; k < depth; ++k) {
      const Pair<T> pair = block(step_ * depth + k);
      share.x[2 * k] = pair.x[0];
      share.x[2 * k + 1] = pair.x[1];
    }
    return share;
  }

  typename Tile<T>::template Lefts<depth> lefts_;
  int step_;
};

/// Subtracts Vᵀ conj(V) for one square of V. Equal terms all round the same way, which would show in the orthogonality
/// of Q, so each step has a sum of its own.
template <class T>
BATCHLAS_DEVICE void subtract_gram(BlockLane lane, Tile<T>& gram, const Tile<T>& v) {
  BATCHLAS_UNROLL
  for (int step = 0; step < Factor<T>::steps; ++step) {
    Tile<T> part{};
    Factor<T>(lane, v, step).subtract(lane, part, 0, [&](int j, int k) { return v.x[j][k].conjugated(); });
    gram.each([&](int i, int j, Pair<T>& pair) {
      if (j >= i) pair = {{pair.x[0] + part.x[i][j].x[0], pair.x[1] + part.x[i][j].x[1]}};
    });
  }
}

/// A warp finds M from the sum of `subtract_gram`, a column in each lane. `tau(line)` is the factor of that line's
/// reflector I − tau v vᴴ, and they act in the order of their lines.
template <class T, class Taus>
BATCHLAS_DEVICE void find_triangle(BlockLane lane, Square<T>& gram, const Taus& tau, Square<T>& triangle) {
  const int col = lane.team.lane() % width<T>;
  T column[width<T>];
  BATCHLAS_UNROLL
  for (int line = 0; line < width<T>; ++line) column[line] = make<T>(line == col ? 1 : 0);
  BATCHLAS_UNROLL
  for (int line = 0; line < width<T>; ++line) {
    const T entry = column[line] * tau(line);
    if (lane.team.lane() == col) triangle(line, col) = entry;
    BATCHLAS_UNROLL
    for (int later = (line + 1) & -2; later < width<T>; later += 2) {
      const Pair<T> pair = reinterpret_cast<Pair<T>&>(gram(line, later));
      column[later] = add_product(column[later], pair.x[0], entry);
      column[later + 1] = add_product(column[later + 1], pair.x[1], entry);
    }
  }
}

}  // namespace batchlas::ops::panels
