// Triangular solves for one right-hand side at a time, with consecutive rows in the lanes of a pack.
#pragma once

#include "device/overflow.hh"
#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// The largest order that has such a solve.
inline constexpr int max_solved_order = 256;

/// Overwrites the one column of `x` with the solution for a triangle of `a`, or for its transpose. `a` is `Columns`, or
/// is read as they are.
template <bool Upper, bool Transposed, class Triangle, class P>
[[gnu::noinline, gnu::flatten]] void substitute(const Triangle a, bool unit, const Columns<P> x) {
  using T = ScalarOf<P>;
  for (int step = 0; step < x.rows(); ++step) {
    const int j = Upper == Transposed ? step : x.rows() - 1 - step;
    const int own = j / x.width;
    const int begin = Upper ? 0 : own + 1;
    const int end = Upper ? own : x.runs();
    const MaskOf<P> inside = Upper ? !x.below(own, j - 1) : x.below(own, j);
    const Divisor<T> divisor(unit ? make<T>(1) : a.get(j, j));
    T value = x.get(j, 0);
    if constexpr (Transposed) {
      P sum{};
      // The unknown that was found last comes last, so that the others need not wait for it.
      for (int run = begin; run < end; ++run) {
        const int far = Upper ? run : begin + end - 1 - run;
        sum = add_product(sum, a(far, j), x(far, 0));
      }
      value = value - sum_of_lanes(choose(inside, add_product(sum, a(own, j), x(own, 0)), sum));
    }
    const P unknown = in_every_lane<P>(divisor.divide(value));
    P run_of_j = choose(x.below(own, j - 1) & !x.below(own, j), unknown, x(own, 0));
    if constexpr (!Transposed) {
      run_of_j = choose(inside, subtract_product(x(own, 0), a(own, j), unknown), run_of_j);
      for (int run = begin; run < end; ++run) x(run, 0) = subtract_product(x(run, 0), a(run, j), unknown);
    }
    x(own, 0) = run_of_j;
  }
}

template <class P>
BATCHLAS_INLINE void conjugate(const Columns<P>& x) {
  conjugate(x.from(0, 0), x.runs(), x.cols());
}

/// Shows `seen` the one column of `x`, without the lanes below it.
template <class P>
BATCHLAS_INLINE void survey(Magnitude<ElementOf<P>>& seen, const Columns<P>& x) {
  Magnitude<RealOf<P>> lanes;
  for (int run = 0; run < x.runs(); ++run) lanes.see(choose(x.below(run, x.rows() - 1), P{}, x(run, 0)));
  for (int lane = 0; lane < x.width; ++lane) seen.largest = max(seen.largest, in_lane(lanes.largest, lane));
  if (any(!lanes.finite())) seen.zero_or_nan = Constants<ElementOf<P>>::nan;
}

/// Calls `solver(column)` on each active column of one item of `b`, and writes it to `x`. If the item has `failed`, `x`
/// is kept if it is `in_place`, and else NaN.
template <class P, class Solver>
BATCHLAS_INLINE OverflowCheck<ElementOf<P>> solve_each_side(const AnyMatrix& b, const AnyMatrix& x, bool failed,
                                                            bool in_place, const Solver& solver) {
  P room[max_solved_order / width_of<P>];
  OverflowCheck<ElementOf<P>> watch;
  for (int64_t j = 0; j < b.cols && !(failed && in_place); ++j) {
    const Columns<P> column(b.block(0, j, b.rows, 1), Part::Whole, room);
    if (failed) {
      column.fill(not_a_number<P>());
    } else {
      survey(watch.sides, column);
      solver(column);
      survey(watch.solution, column);
    }
    column.store(x.block(0, j, b.rows, 1));
  }
  return watch;
}

}  // namespace batchlas::simd::BATCHLAS_ISA
