// A matrix in the registers of a square block of threads, distributed cyclically: each thread holds one entry of every
// tile, so all have equal work while the trailing matrix shrinks. The matrix is aligned to the end of the last tile,
// and the tiles before its first row cost nothing.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"

namespace batchlas::device {

/// A tile is `Side` x `Side`, and a team runs down each of its columns.
template <class T, int Side, int Tiles>
class RegisterMatrix {
 public:
  using Scalar = T;
  static constexpr int side = Side;
  static constexpr int tiles = Tiles;
  static constexpr int threads = Side * Side;
  /// The registers that a thread needs for one row of tiles.
  static constexpr int row_registers = Tiles * sizeof(T) / 4;

  /// One thread's entries of a vector. They take an odd number of chunks, so that neighbours use different banks.
  using Share = Run<T, (round_up(Tiles, Chunk<T>::size) / Chunk<T>::size | 1) * Chunk<T>::size>;
  /// A vector in shared memory, by `down` or by `across`.
  using Line = Share[Side];

  /// The matrix has at most as many columns as rows, and starts as zeros.
  BATCHLAS_DEVICE RegisterMatrix(gpu::Block block, int rows, int cols)
      : team(block.team<Side>()), down(team.lane()), across(team.index()), before_(Side * Tiles - rows), cols_(cols) {}

  /// The row or column of the matrix that is number `k` of a tile. It is negative before the matrix.
  BATCHLAS_DEVICE int index(int tile, int k) const { return tile * Side + k - before_; }

  /// Whether this thread's entry of a tile is on or below the diagonal.
  BATCHLAS_DEVICE bool is_lower(int i, int j) const { return i > j || (i == j && down >= across); }

  /// Calls `visit(i, j, entry of global)` for each tile in which this thread has an entry of the matrix.
  template <class Visit>
  BATCHLAS_DEVICE void for_each(const AnyMatrix& global, int64_t item, const Visit& visit) const {
    T* column = gpu::address<T>(global, {index(0, down), index(0, across), item});
    BATCHLAS_UNROLL
    for (int j = 0; j < Tiles; ++j, column += Side * global.ld) {
      const bool exists = index(j, across) >= 0 && index(j, across) < cols_;
      BATCHLAS_UNROLL
      for (int i = 0; i < Tiles; ++i) {
        if (exists && index(i, down) >= 0) visit(i, j, column + i * Side * global.inc);
      }
    }
  }

  /// Calls `step(tile, k)` for each column in turn. The loop over tiles is unrolled.
  template <class Step>
  BATCHLAS_DEVICE void for_each_column(const Step& step) const {
    BATCHLAS_UNROLL
    for (int tile = 0; tile < Tiles; ++tile) {
      const int end = min(cols_ - index(tile, 0), Side);
      BATCHLAS_ROLLED
      for (int k = max(-index(tile, 0), 0); k < end; ++k) step(tile, k);
    }
  }

  /// Whether this thread's warp contains the team that holds column `k` of each tile.
  BATCHLAS_DEVICE bool is_near(int k) const { return team.any_in_subgroup(across == k); }

  /// A reduce-scatter: sums each of the first `count` values over the team, and returns sum number `down`, if there is
  /// one. Each shuffle halves the values that a lane has left.
  BATCHLAS_DEVICE T deal_sums(T (&values)[Tiles], int count) const {
    constexpr int dealt = Tiles > 4 ? 8 : 4;
    static_assert(Tiles <= dealt && dealt <= Side);
    BATCHLAS_UNROLL
    for (int mask = dealt / 2; mask > 0; mask /= 2) {
      BATCHLAS_UNROLL
      for (int i = 0; i < mask; ++i) {
        if (i >= count) break;
        const int other = i + mask < count ? i + mask : i;
        const bool upper = (down & mask) != 0;
        values[i] =
            choose(upper, values[other], values[i]) + team.exchange(choose(upper, values[i], values[other]), mask);
      }
    }
    BATCHLAS_UNROLL
    for (int mask = dealt; mask < Side; mask *= 2) values[0] = values[0] + team.exchange(values[0], mask);
    return values[0];
  }

  [[no_unique_address]] gpu::Team<Side> team;
  int down;
  int across;
  T x[Tiles][Tiles]{};

 private:
  int before_;
  int cols_;
};

/// Returns `launch.operator()<RegisterMatrix>()` with the first of `Matrices` that holds the rows.
template <class... Matrices, class Launch>
Refusal with_register_matrix(int64_t rows, const Launch& launch) {
  Refusal result = "the registers of a block do not hold the item";
  ((rows <= Matrices::side * Matrices::tiles && (result = launch.template operator()<Matrices>(), true)) || ...);
  return result;
}

}  // namespace batchlas::device
