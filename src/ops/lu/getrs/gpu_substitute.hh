// Substitution for a few right-hand sides, with a factor in shared memory. A warp solves with each diagonal block of 32
// rows by shuffles, and a thread for each later row subtracts that block's unknowns.
#pragma once

#include "device/warp_tile.hh"
#include "ops/lu/getrf/gpu_shared_matrix.hh"

namespace batchlas::ops::blocked_lu {

/// The factor is the first `steps` columns of a lower trapezoid of `rows` rows. With `Backward` it is an upper
/// triangle. Either is padded with zeros, to whole strips.
template <class T, bool Backward>
struct Substitution {
  SharedMatrix<T> factor;
  int rows;
  int steps;
  bool unit;

  /// On `cols` columns `x(row, col)`, which are padded likewise. Ends with a barrier.
  template <class Sides>
  BATCHLAS_DEVICE void run(gpu::Block block, int cols, const Sides& x) const {
    const BlockLane lane(block);
    const int height = side * strips_of(rows);
    const int depth = side * strips_of(steps);
    BATCHLAS_ROLLED
    for (int first = 0; first < depth; first += 32) {
      const int end = min(first + 32, depth);
      BATCHLAS_ROLLED
      for (int col = lane.warp; col < cols; col += block.threads() / 32) solve(lane.team, first, end, col, x);
      block.sync();
      BATCHLAS_ROLLED
      for (int index = end + block.thread(); index < height; index += block.threads()) {
        const int row = turned(index);
        BATCHLAS_ROLLED
        for (int col = 0; col < cols; ++col) {
          T sum = x(row, col);
          BATCHLAS_UNROLL_BY(2)
          for (int k = first; k < end; k += side) {
            const int start = turned(k) & -side;
            const Row<T> entries = factor.strip(start >> 3).row(row);
            BATCHLAS_UNROLL
            for (int e = 0; e < side; ++e) sum = subtract_product(sum, entries[e], x(start + e, col));
          }
          x(row, col) = sum;
        }
      }
      block.sync();
    }
  }

 private:
  BATCHLAS_DEVICE int turned(int index) const { return Backward ? side * strips_of(rows) - 1 - index : index; }

  template <class Sides>
  BATCHLAS_DEVICE void solve(gpu::Team<32> team, int first, int end, int col, const Sides& x) const {
    const int index = first + team.lane();
    const int row = turned(min(index, end - 1));
    const bool present = row < steps;
    const Divisor<T> divisor(choose(present && !unit, factor(row, row), make<T>(1)));
    T y{};
    if (present && index < end) y = x(row, col);
    BATCHLAS_ROLLED
    for (int k = first; k < end; k += side) {
      const Row<T> entries = factor.strip(turned(k) >> 3).row(row);
      BATCHLAS_UNROLL
      for (int e = 0; e < side; ++e) {
        const T known = team.broadcast(divisor.divide(y), k - first + e);
        if (present && index > k + e) y = subtract_product(y, entries[Backward ? side - 1 - e : e], known);
      }
    }
    if (index < end) x(row, col) = divisor.divide(y);
  }
};

}  // namespace batchlas::ops::blocked_lu
