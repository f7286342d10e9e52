// Cholesky's factorisation and triangular solves on a `StripMatrix`. Both look left: a warp subtracts all earlier
// strips from 32 rows of a strip on the tensor cores, and then each lane solves for one row by substitution.
#pragma once

#include "device/strip_matrix.hh"

namespace batchlas::device {

/// Subtracts X Lᵀ, or X Lᴴ, over the strips before `col` from the `Blocks` blocks of X at (`row`, `col`).
template <gpu::Range Sizes, int Blocks, class T>
BATCHLAS_DEVICE void subtract_strips(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row,
                                     int col) {
  using Matrix = StripMatrix<T>;
  using Product = BlockProduct<T, Sizes, 1>;
  const int own = Matrix::offset(lane.row, lane.col());
  // The last block repeats the one before if the matrix ends there.
  const bool repeats = row + Blocks * block_side > x.rows();
  const auto at = [&](int i) {
    return own + (row + (i == Blocks - 1 && repeats ? i - 1 : i) * block_side) * block_side;
  };
  T* const target = x.strip(col);
  Pair<T> c[Blocks];
  BATCHLAS_UNROLL
  for (int i = 0; i < Blocks; ++i) c[i] = Matrix::pair(target, at(i));
  const T* left = x.strip(0);
  const T* right = l.strip(0);
  BATCHLAS_UNROLL_BY(2)
  for (int k = 0; k < col; left += x.step(k), right += l.step(k), k += block_side) {
    const Pair<T> pair = Matrix::pair(right, own + col * block_side);
    const typename Product::Right b(lane, {{conj_if(conjugate, pair.x[0]), conj_if(conjugate, pair.x[1])}});
    BATCHLAS_UNROLL
    for (int i = 0; i < Blocks; i += 2)
      Product::subtract(c[i], c[i + 1], {lane, Matrix::pair(left, at(i)), Matrix::pair(left, at(i + 1))}, b);
  }
  BATCHLAS_UNROLL
  for (int i = 0; i < Blocks; ++i) {
    if (i < Blocks - 1 || !repeats) Matrix::put_pair(target, at(i), c[i]);
  }
}

/// The same for the 32 rows from `row` on, as far as X has them.
template <gpu::Range Sizes, class T>
BATCHLAS_DEVICE void update_rows(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row, int col) {
  if (col == 0) return;
  if (x.rows() - row > 2 * block_side) {
    subtract_strips<Sizes, 4>(lane, x, l, conjugate, row, col);
  } else {
    subtract_strips<Sizes, 2>(lane, x, l, conjugate, row, col);
  }
  lane.team.sync();
}

/// Finishes those rows of the strip at `col`. `divide(value, k)` divides by L's diagonal entry in column k.
template <class T, class Divide>
BATCHLAS_DEVICE void solve_rows(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row, int col,
                                const Divide& divide) {
  using Matrix = StripMatrix<T>;
  row += lane.team.lane();
  if (row >= x.rows()) return;
  const T* const diagonal = l.strip(col) + col * block_side;
  StripRow<T> own = Matrix::row_of(x.strip(col), row);
  BATCHLAS_UNROLL
  for (int k = 0; k < block_side; ++k) {
    const StripRow<T> entries = Matrix::row_of(diagonal, k, k);
    BATCHLAS_UNROLL
    for (int j = 0; j < k; ++j) own[k] = subtract_product(own[k], own[j], conj_if(conjugate, entries[j]));
    own[k] = divide(own[k], col + k);
  }
  Matrix::put_row(x.strip(col), row, own);
}

/// Solves X Lᵀ = C, or X Lᴴ = C, in place for the 32 rows from `row` on.
template <gpu::Range Sizes, class T, class Divide>
BATCHLAS_DEVICE void solve_strips(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row,
                                  const Divide& divide) {
  BATCHLAS_ROLLED
  for (int col = 0; col < l.rows(); col += block_side) {
    update_rows<Sizes>(lane, x, l, conjugate, row, col);
    solve_rows(lane, x, l, conjugate, row, col, divide);
    lane.team.sync();
  }
}

/// Factorises the 32 rows of a strip from its diagonal on. The first eight lanes return their pivots.
template <class T>
BATCHLAS_DEVICE RealOf<T> factor_rows(gpu::Team<32> team, StripMatrix<T> l, int col, RealOf<T>* inverses) {
  using R = RealOf<T>;
  using Matrix = StripMatrix<T>;
  T* const strip = l.strip(col) + col * block_side;
  const bool exists = team.lane() < l.rows() - col;
  StripRow<T> x = exists ? Matrix::row_of(strip, team.lane()) : StripRow<T>{};
  R own_pivot = 1;
  R next = real(x[0]);
  BATCHLAS_UNROLL
  for (int k = 0; k < block_side; ++k) {
    if (team.lane() == k) own_pivot = next;
    x[k] = x[k] * SquareRoot<R>(team.broadcast(next, k)).inverse;
    // The next pivot needs nothing from another lane, which shortens the chain.
    if (k + 1 < block_side) next = real(subtract_product(x[k + 1], x[k], conj(x[k])));
    BATCHLAS_UNROLL
    for (int j = k + 1; j < block_side; ++j) x[j] = subtract_product(x[j], x[k], conj(team.broadcast(x[k], j)));
  }
  if (exists) Matrix::put_row(strip, team.lane(), x);
  const SquareRoot<R> root(own_pivot);
  if (team.lane() < block_side) {
    strip[Matrix::offset(team.lane(), team.lane())] = make<T>(root.root);
    inverses[col + team.lane()] = root.inverse;
  }
  return own_pivot;
}

/// The block factorises a triangle of order `n`, and sets the `inverses` of the diagonal. A barrier comes last. The
/// first warp returns `info`.
///
/// No entry of a factor is above the root of a finite number, and no row's norm is below that of a positive one, so
/// their range is moderate.
template <class T>
BATCHLAS_DEVICE int factor_strips(gpu::Block block, const Warps& warps, StripMatrix<T> l, int n, RealOf<T>* inverses) {
  const BlockLane lane = warps.lane;
  const int round = 32 * warps.count;
  uint32_t worst = 0;  // The first failure, counted back from n.
  BATCHLAS_ROLLED
  for (int col = 0; col < n; col += block_side) {
    const int first = col + 32 * warps.own;
    BATCHLAS_ROLLED
    for (int row = first; row < n; row += round) update_rows<gpu::Range::Moderate>(lane, l, l, true, row, col);
    if (warps.own == 0) {
      const RealOf<T> pivot = factor_rows(lane.team, l, col, inverses);
      if (!(pivot > 0 && pivot < Constants<RealOf<T>>::infinity))
        worst = max<uint32_t>(worst, max(n - col - lane.team.lane(), 0));
    }
    block.sync();
    if (n - col <= 32) continue;
    BATCHLAS_ROLLED
    for (int row = warps.own == 0 ? first + round : first; row < n; row += round)
      solve_rows(lane, l, l, true, row, col, [&](T value, int k) { return value * inverses[k]; });
    block.sync();
  }
  worst = lane.team.max(worst);
  return worst == 0 ? 0 : n + 1 - static_cast<int>(worst);
}

/// A warp solves with a triangle of order `n`, or with its transpose, for one vector `x(k)` in shared memory. Each lane
/// has one unknown of 32 at a time.
template <bool Transposed, class T, class Vector, class Divide>
BATCHLAS_DEVICE void substitute(gpu::Team<32> team, StripMatrix<T> l, bool conjugate, int n, const Vector& x,
                                const Divide& divide) {
  using Matrix = StripMatrix<T>;
  constexpr int way = Transposed ? -1 : 1;
  const int start = Transposed ? l.rows() - block_side : 0;
  BATCHLAS_ROLLED
  for (int top = start & -32; top >= 0 && top < n; top += 32 * way) {
    const int own = min(top + team.lane(), n - 1);
    const T* const own_strip = l.strip(own & -block_side);
    const auto divisor = divide(own);
    T value = x(own);
    // Subtracts the eight unknowns from `first` on, of which `known(k)` gives each.
    const auto subtract = [&](int first, const auto& known) {
      StripRow<T> entries{};
      if (!Transposed && first <= own) entries = Matrix::row_of(l.strip(first), own);
      BATCHLAS_UNROLL
      for (int k = 0; k < (Transposed ? block_side : 0); ++k) {
        if (first + block_side > own) entries[k] = own_strip[first * block_side + Matrix::offset(k, own & 7)];
      }
      BATCHLAS_UNROLL
      for (int step = 0; step < block_side; ++step) {
        const int k = Transposed ? block_side - 1 - step : step;
        const T found = known(first + k);
        if (Transposed ? k > own - first && k < n - first : k < own - first)
          value = subtract_product(value, conj_if(conjugate, entries[k]), found);
      }
    };
    int first = start;
    BATCHLAS_ROLLED
    for (; (first & -32) != top; first += block_side * way) subtract(first, x);
    BATCHLAS_ROLLED
    for (; (first & -32) == top && first < n; first += block_side * way)
      subtract(first, [&](int k) { return team.broadcast(divisor(value), k - top); });
    team.sync();
    if (top + team.lane() < n) x(own) = divisor(value);
    team.sync();
  }
}

}  // namespace batchlas::device
