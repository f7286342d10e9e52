// Cholesky's factorisation and triangular solves on a `StripMatrix`. Both look left, by panels of two strips: a warp
// subtracts all earlier panels from 32 rows of a panel on the tensor cores, and then each lane solves for one row by
// substitution.
#pragma once

#include "batchlas/gpu/pipeline.hh"
#include "device/strip_matrix.hh"

namespace batchlas::device {

inline constexpr int panel_width = 2 * block_side;

/// The type in which the tensor cores sum products. Splitting floats of any size costs more than widening them.
template <class T, gpu::Range Sizes>
struct SumType {
  using Type = T;
};
template <gpu::Range Sizes>
  requires(gpu::has_fast_doubles && Sizes == gpu::Range::Any)
struct SumType<float, Sizes> {
  using Type = double;
};

template <class To, class From>
BATCHLAS_DEVICE Pair<To> converted(Pair<From> pair) {
  return {{static_cast<To>(pair.x[0]), static_cast<To>(pair.x[1])}};
}

/// Subtracts X Lᵀ, or X Lᴴ, over the columns from `begin` to `end`, from `Blocks` x 2 blocks of X at (`row`, `col`).
template <gpu::Range Sizes, int Blocks, class T>
BATCHLAS_DEVICE void subtract_panels(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row,
                                     int col, int begin, int end) {
  using Matrix = StripMatrix<T>;
  using S = typename SumType<T, Sizes>::Type;
  using Tile = WarpTile<S, Blocks, 2, Sizes>;
  constexpr int deep = strip_blocks<S>;
  constexpr int block_size = block_side * block_side;
  // A block beyond the matrix repeats the one before.
  const bool is_short = row + Blocks * block_side > x.rows();
  const bool is_narrow = col + panel_width > l.rows();
  const int own = Matrix::offset(lane.row, lane.col());
  const auto down = [&](int i) {
    return own + row * block_side + (i == Blocks - 1 && is_short ? i - 1 : i) * block_size;
  };
  const auto across = [&](int j) { return own + col * block_side + (is_narrow ? 0 : j * block_size); };
  T* const targets[2] = {x.strip(col), x.strip(is_narrow ? col : col + block_side)};
  // In a triangle, the second strip starts a block lower.
  const bool is_corner = x.is_triangle() && row == col;
  Tile tile;
  tile.each([&](int i, int j, Pair<S>& pair) {
    pair = converted<S>(Matrix::pair(i == 0 && is_corner ? targets[0] : targets[j], down(i)));
  });
  BATCHLAS_ROLLED
  for (int k = begin; k < end; k += panel_width) {
    const T* const lefts[2] = {x.strip(k), x.strip(k) + x.step(k)};
    const T* const rights[2] = {l.strip(k), l.strip(k) + l.step(k)};
    BATCHLAS_UNROLL
    for (int first = 0; first < 2; first += deep) {
      const auto share = [&](const T* const(&strips)[2], int at, bool conjugated) {
        Pair<S, deep> result;
        BATCHLAS_UNROLL
        for (int strip = 0; strip < deep; ++strip) {
          const Pair<S> pair = converted<S>(Matrix::pair(strips[first + strip], at));
          result.x[2 * strip] = conj_if(conjugated, pair.x[0]);
          result.x[2 * strip + 1] = conj_if(conjugated, pair.x[1]);
        }
        return result;
      };
      Pair<S, deep> a[Blocks];
      BATCHLAS_UNROLL
      for (int i = 0; i < Blocks; ++i) a[i] = share(lefts, down(i), false);
      const typename Tile::template Lefts<deep> left(lane, a);
      BATCHLAS_UNROLL
      for (int j = 0; j < 2; ++j) tile.subtract_from(j, left, {lane, share(rights, across(j), conjugate)});
    }
  }
  tile.each([&](int i, int j, Pair<S> pair) {
    if (!(i == Blocks - 1 && is_short) && !(j == 1 && (is_narrow || (i == 0 && is_corner))))
      Matrix::put_pair(targets[j], down(i), converted<T>(pair));
  });
}

/// The same for the 32 rows from `row` on, as far as X has them.
template <gpu::Range Sizes, class T>
BATCHLAS_DEVICE void update_rows(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row, int col,
                                 int begin, int end) {
  if (begin >= end) return;
  if (x.rows() - row > 2 * block_side) {
    subtract_panels<Sizes, 4>(lane, x, l, conjugate, row, col, begin, end);
  } else {
    subtract_panels<Sizes, 2>(lane, x, l, conjugate, row, col, begin, end);
  }
  lane.team.sync();
}

/// Subtracts a row of a panel's first strip, times the transpose of L's `block` below that strip's diagonal one.
template <class T>
BATCHLAS_DEVICE void subtract_first(StripRow<T>& second, const StripRow<T>& first, const T* block, bool conjugate) {
  BATCHLAS_UNROLL
  for (int k = 0; k < block_side; ++k) {
    const StripRow<T> entries = StripMatrix<T>::row_of(block, k);
    BATCHLAS_UNROLL
    for (int j = 0; j < block_side; ++j)
      second[k] = subtract_product(second[k], first[j], conj_if(conjugate, entries[j]));
  }
}

/// Finishes those rows of the panel at `col`. `divide(value, k)` divides by L's diagonal entry in column k.
template <class T, class Divide>
BATCHLAS_DEVICE void solve_rows(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row, int col,
                                const Divide& divide) {
  using Matrix = StripMatrix<T>;
  row += lane.team.lane();
  if (row >= x.rows()) return;
  const auto solve = [&](StripRow<T>& own, int first) {
    const T* const diagonal = l.strip(first) + first * block_side;
    BATCHLAS_UNROLL
    for (int k = 0; k < block_side; ++k) {
      const StripRow<T> entries = Matrix::row_of(diagonal, k, k);
      BATCHLAS_UNROLL
      for (int j = 0; j < k; ++j) own[k] = subtract_product(own[k], own[j], conj_if(conjugate, entries[j]));
      own[k] = divide(own[k], first + k);
    }
    Matrix::put_row(x.strip(first), row, own);
  };
  StripRow<T> first = Matrix::row_of(x.strip(col), row);
  solve(first, col);
  const int next = col + block_side;
  if (next == l.rows()) return;
  StripRow<T> second = Matrix::row_of(x.strip(next), row);
  subtract_first(second, first, l.strip(col) + next * block_side, conjugate);
  solve(second, next);
}

/// Solves X Lᵀ = C, or X Lᴴ = C, in place for the 32 rows from `row` on.
template <gpu::Range Sizes, class T, class Divide>
BATCHLAS_DEVICE void solve_strips(BlockLane lane, StripMatrix<T> x, StripMatrix<T> l, bool conjugate, int row,
                                  const Divide& divide) {
  BATCHLAS_ROLLED
  for (int col = 0; col < l.rows(); col += panel_width) {
    update_rows<Sizes>(lane, x, l, conjugate, row, col, 0, col);
    solve_rows(lane, x, l, conjugate, row, col, divide);
    lane.team.sync();
  }
}

/// Factorises a strip of which each lane has a row, and whose diagonal block is in the lanes from `Top` on. Those set
/// their `pivot`, but leave the diagonal entry inexact.
template <int Top, bool AnyPivots = false, class T>
BATCHLAS_DEVICE void factor_strip(gpu::Team<32> team, StripRow<T>& x, RealOf<T>& pivot) {
  using R = RealOf<T>;
  const StripRow<T> given = x;
  R next = real(x[0]);
  BATCHLAS_UNROLL
  for (int k = 0; k < block_side; ++k) {
    if (team.lane() == Top + k) pivot = next;
    const R square = team.broadcast(next, Top + k);
    x[k] = x[k] * (AnyPivots ? SquareRoot<R>(square).inverse : rsqrt(square));
    // The next pivot needs nothing from another lane, which shortens the chain.
    if (k + 1 < block_side) next = real(subtract_product(x[k + 1], x[k], conj(x[k])));
    BATCHLAS_UNROLL
    for (int j = k + 1; j < block_side; ++j) x[j] = subtract_product(x[j], x[k], conj(team.broadcast(x[k], Top + j)));
  }
  // Allowing for subnormal pivots lengthens the chain, so that is left to a second try.
  if constexpr (!AnyPivots) {
    if (__builtin_expect(team.any_in_subgroup(pivot > 0 && pivot < Constants<R>::smallest), 0)) {
      x = given;
      factor_strip<Top, true>(team, x, pivot);
    }
  }
}

/// Factorises the 32 rows of a panel from its diagonal on. The lanes return their pivots, or 1 if they have none.
template <class T>
BATCHLAS_DEVICE RealOf<T> factor_rows(gpu::Team<32> team, StripMatrix<T> l, int col, RealOf<T>* inverses) {
  using Matrix = StripMatrix<T>;
  const int lane = team.lane();
  const int rows = l.rows() - col;
  T* const strips[2] = {l.strip(col) + col * block_side, l.strip(col) + col * block_side + l.step(col)};
  RealOf<T> pivot = 1;
  StripRow<T> first = lane < rows ? Matrix::row_of(strips[0], lane) : StripRow<T>{};
  factor_strip<0>(team, first, pivot);
  if (lane < rows) Matrix::put_row(strips[0], lane, first);
  if (rows > block_side) {
    const bool has_second = lane >= block_side && lane < rows;
    StripRow<T> second = has_second ? Matrix::row_of(strips[1], lane) : StripRow<T>{};
    team.sync();
    subtract_first(second, first, strips[0] + block_side * block_side, true);
    factor_strip<block_side>(team, second, pivot);
    if (has_second) Matrix::put_row(strips[1], lane, second);
  }
  const SquareRoot<RealOf<T>> root(pivot);
  if (lane < min(rows, int{panel_width})) {
    (lane < block_side ? strips[0] : strips[1])[Matrix::offset(lane, lane & 7)] = make<T>(root.root);
    inverses[col + lane] = root.inverse;
  }
  return pivot;
}

/// The block factorises a triangle of order `n`, and sets the `inverses` of the diagonal. A barrier comes last. The
/// first warp returns `info`.
///
/// No entry of a factor is above the root of a finite number, and no row's norm is below that of a positive one, so
/// their range is moderate.
template <class T>
BATCHLAS_DEVICE int factor_strips(gpu::Block block, const Warps& warps, StripMatrix<T> l, int n, RealOf<T>* inverses) {
  const BlockLane lane = warps.lane;
  // The first warp has the diagonal block, so it takes no other rows unless it is alone. Meanwhile the others look
  // ahead, and subtract the finished panels from the next one.
  const bool alone = warps.count == 1;
  const int round = alone ? 32 : (warps.own == 0 ? n : 32 * (warps.count - 1));
  uint32_t worst = 0;  // The first failure, counted back from n.
  BATCHLAS_ROLLED
  for (int col = 0; col < n; col += panel_width) {
    BATCHLAS_ROLLED
    for (int ahead = 0; ahead < (warps.own == 0 ? 1 : 2); ++ahead) {
      const int target = col + ahead * panel_width;
      const int begin = alone || ahead == 1 ? 0 : max(col - panel_width, 0);
      BATCHLAS_ROLLED
      for (int row = target + 32 * (warps.own - ahead); row < n; row += round)
        update_rows<gpu::Range::Moderate>(lane, l, l, true, row, target, begin, col);
    }
    if (warps.own == 0) {
      const RealOf<T> pivot = factor_rows(lane.team, l, col, inverses);
      if (!(pivot > 0 && pivot < Constants<RealOf<T>>::infinity))
        worst = max<uint32_t>(worst, max(n - col - lane.team.lane(), 0));
    }
    block.sync();
    if (n - col <= 32) continue;
    BATCHLAS_ROLLED
    for (int row = col + 32 * (warps.own == 0 ? warps.count : warps.own); row < n; row += 32 * warps.count)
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
