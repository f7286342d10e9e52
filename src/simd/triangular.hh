// Triangular solves on tiles, and the walk over a call's right-hand sides.
#pragma once

#include "device/overflow.hh"
#include "simd/transfer.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// The solves take as their diagonal any type that can divide by its i-th element.
struct UnitDiagonal {
  template <class P>
  BATCHLAS_INLINE P divide(P x, int) const {
    return x;
  }
};

/// A diagonal held as reciprocals, or as `Divisor`s.
template <class Inverse>
struct InverseDiagonal {
  const Inverse* inverses;
  int64_t step = 1;

  BATCHLAS_INLINE InverseDiagonal reversed(int n) const { return {inverses + (n - 1) * step, -step}; }

  template <class P>
  BATCHLAS_INLINE P divide(P x, int i) const {
    if constexpr (requires { inverses->divide(x); }) {
      return inverses[i * step].divide(x);
    } else {
      return x * inverses[i * step];
    }
  }
};

/// Solves for the block at the start of row `i` of `b`, once the rows above it are solved.
template <int Rows, int Cols, class P, class Triangle, class Diagonal>
BATCHLAS_INLINE void solve_block(Triangle lower, const Diagonal& diagonal, Tile<P> b, int i) {
  Block<P, Rows, Cols> block(b.from(i, 0));
  block.subtract(lower.from(i, 0), b, i);
  block.for_each([&](int r, int c) {
    BATCHLAS_STRAIGHT
    for (int k = 0; k < r; ++k) block.at[r][c] = subtract_product(block.at[r][c], lower(i + r, i + k), block.at[k][c]);
    block.at[r][c] = diagonal.divide(block.at[r][c], i + r);
  });
  block.store(b.from(i, 0));
}

template <class P, class Triangle, class Diagonal>
[[gnu::noinline, gnu::flatten]] void solve_by_blocks(Triangle lower, Diagonal diagonal, Tile<P> b, int n, int cols) {
  for_blocks<block_side<P>>(0, cols, [&]<int Cols>(Constant<Cols>, int j) {
    for_blocks<block_side<P>>(
        0, n, [&]<int Rows>(Constant<Rows>, int i) { solve_block<Rows, Cols>(lower, diagonal, b.from(0, j), i); });
  });
}

#define BATCHLAS_SOLVES(prefix, P)                                                      \
  prefix void solve_by_blocks(Tile<P>, UnitDiagonal, Tile<P>, int, int);                \
  prefix void solve_by_blocks(Tile<P>, InverseDiagonal<Divisor<P>>, Tile<P>, int, int); \
  prefix void solve_by_blocks(Tile<P>, InverseDiagonal<RealOf<P>>, Tile<P>, int, int);
#define BATCHLAS_DECLARE_SOLVES(P) BATCHLAS_SOLVES(extern template, P)
BATCHLAS_FOR_EACH_PACK(BATCHLAS_DECLARE_SOLVES)

/// Overwrites `b` with L⁻¹ b, where L is `diagonal` and the strict lower triangle of `lower`: a tile, or
/// anything that is indexed as one.
template <int Order, class P, class Triangle, class Diagonal>
BATCHLAS_INLINE void solve_lower(Triangle lower, const Diagonal& diagonal, Tile<P> b, int n, int cols) {
  if constexpr (Order == any_order) {
    solve_by_blocks(lower, diagonal, b, n, cols);
  } else {
    for (int j = 0; j < cols; ++j) solve_block<Order, 1>(lower, diagonal, b.from(0, j), 0);
  }
}

template <int Order, class P, class Triangle, class Diagonal>
BATCHLAS_INLINE void solve_upper(Triangle upper, Diagonal diagonal, Tile<P> b, int n, int cols) {
  if constexpr (requires { diagonal.reversed(n); }) diagonal = diagonal.reversed(n);
  solve_lower<Order>(upper.reversed(n), diagonal, b.upside_down(n), n, cols);
}

/// Gives the lanes that have `overflowed` their `info`, which may be null.
template <class R>
BATCHLAS_INLINE void report_overflow(int32_t* info, Group group, Mask<R> overflowed) {
  if (__builtin_expect(info == nullptr || !any(overflowed), 1)) return;
  for (int lane = 0; lane < group.count; ++lane) {
    if (overflowed.bits[lane] != 0) info[group.first + lane] = out_of_range;
  }
}

/// Shows `seen` the first `cols` columns of a tile.
template <class P>
BATCHLAS_INLINE void survey(Magnitude<RealOf<P>>& seen, Tile<P> tile, int rows, int cols) {
  for (int j = 0; j < cols; ++j) {
    Magnitude<RealOf<P>> column;
    for (int i = 0; i < rows; ++i) column.see(tile(i, j));
    seen = {max(seen.largest, column.largest), seen.zero_or_nan + column.zero_or_nan};
  }
}

/// The right-hand sides that a tile holds at a time: a multiple of every `block_side`.
inline constexpr int sides_at_a_time = 24;

/// The right-hand sides `b` of a call, which are the identity if not given, and its solutions `x`.
struct Sides {
  const AnyMatrix& b;
  const AnyMatrix& x;
  bool in_place;  ///< A failed item keeps its `b`. Else its `x` is NaN.

  /// The packs of scratch that `solve` takes.
  template <class P>
  BATCHLAS_INLINE int64_t scratch_size() const {
    return 2 * Tile<P>::size(static_cast<int>(x.rows), static_cast<int>(min<int64_t>(x.cols, sides_at_a_time)));
  }

  /// Calls `solver(tile, cols)` on a few columns at a time.
  template <int Order, class P, class Solver>
  BATCHLAS_INLINE void solve(Group group, MaskOf<P> failed, P* scratch, const Solver& solver) const {
    const int n = order_or<Order>(x.rows);
    const auto tile = Tile<P>::column_major(scratch, n);
    for (int64_t first = 0; first < x.cols; first += sides_at_a_time) {
      const int cols = static_cast<int>(min<int64_t>(x.cols - first, sides_at_a_time));
      if (b.given()) {
        move_sides<Direction::Load, Order>(b, first, cols, group, tile);
      } else {
        for (int j = 0; j < cols; ++j) {
          for (int i = 0; i < n; ++i) tile(i, j) = make<P>(RealOf<P>(i == first + j ? 1 : 0));
        }
      }
      solver(tile, cols);
      if (__builtin_expect(any(failed), 0)) undo(b.block(0, first, x.rows, cols), group, failed, tile);
      move_sides<Direction::Store, Order>(x, first, cols, group, tile);
    }
  }

 private:
  /// One column, and a tiny square, have code of their own.
  template <Direction Way, int Order, class P>
  BATCHLAS_INLINE static void move_sides(const AnyMatrix& sides, int64_t first, int cols, Group group, Tile<P> tile) {
    if constexpr (is_tiny<Order>) {
      if (sides.cols == Order) return move<Way, Order, Order, Part::Whole>(sides, group, tile);
    }
    if constexpr (Order != any_order) {
      if (sides.cols == 1) return move<Way, Order, 1, Part::Whole>(sides, group, tile);
    }
    move_strided<Way>(sides.block(0, first, sides.rows, cols), group, tile, Part::Whole);
  }

  template <class P>
  [[gnu::noinline]] void undo(const AnyMatrix& columns, Group group, MaskOf<P> failed, Tile<P> tile) const {
    const Tile<P> original = tile.from(0, columns.cols);
    if (in_place) load<any_order, any_order>(columns, group, original);
    for (int j = 0; j < columns.cols; ++j) {
      for (int i = 0; i < columns.rows; ++i) {
        tile(i, j) = choose(failed, in_place ? original(i, j) : not_a_number<P>(), tile(i, j));
      }
    }
  }
};

}  // namespace batchlas::simd::BATCHLAS_ISA
