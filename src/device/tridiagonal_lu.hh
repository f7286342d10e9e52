// Gaussian elimination with partial pivoting of a tridiagonal matrix, for a thread or a SIMD pack. Vectors are anything
// with `get(k)` and `set(k, value)`.
#pragma once

#include "device/overflow.hh"

namespace batchlas::device {

/// The row that has been partly eliminated, and has not yet been a pivot row.
template <class T>
struct TridiagonalFront {
  using R = RealOf<T>;

  /// The result of one step: a row of U, and the exchange and multiplier that eliminated the other row's first entry.
  struct Step {
    T pivot;
    T first;
    T second;
    T multiplier;
    R shrink;                    ///< A power of two that is kept apart from a multiplier that would underflow; else 1.
    decltype(R() >= R()) stays;  ///< The rows were not exchanged.
  };

  T own;
  T beside;

  /// Takes in the next row of the matrix.
  BATCHLAS_DEVICE Step advance(T below, T on, T above) {
    const auto stays = size1(own) >= size1(below);
    const T pivot = choose(stays, own, below);
    const T other = choose(stays, below, own);
    const R least(64 * Constants<R>::smallest);
    const T lifted = other * R(1 / (64 * Constants<R>::smallest));
    const auto tiny = select(size1(other) > R(0), size1(lifted), size1(pivot)) < size1(pivot);
    const Step step{pivot,
                    choose(stays, beside, on),
                    choose(stays, T{}, above),
                    Divisor<T>(pivot).divide(choose(tiny, lifted, other)),
                    select(tiny, least, R(1)),
                    stays};
    own = subtract_product(choose(stays, on, beside), step.multiplier, step.first * step.shrink);
    beside = subtract_product(choose(stays, above, T{}), step.multiplier, step.second * step.shrink);
    return step;
  }

  /// Whether a pivot is finite and not zero.
  BATCHLAS_DEVICE static auto is_sound(T pivot) {
    return select(size1(pivot) > R(0), size1(pivot), R(Constants<R>::infinity)) < R(Constants<R>::infinity);
  }

  /// The same step on a right-hand side, of which `side` is what is left. Returns the entry beside the row of U.
  template <class Mask>
  BATCHLAS_DEVICE static T follow(T& side, T next, Mask stays, T multiplier, R shrink) {
    const T top = choose(stays, side, next);
    side = subtract_product(choose(stays, next, side), multiplier, top * shrink);
    return top;
  }
};

/// The last two unknowns of a back substitution.
template <class T>
struct TridiagonalBack {
  T near;
  T far{};

  BATCHLAS_DEVICE T advance(T pivot, T first, T second, T side) {
    const T rest = subtract_product(subtract_product(side, second, far), first, near);
    far = near;
    return near = Divisor<T>(pivot).divide(rest);
  }
};

/// Step k subtracts `multipliers[k]` |`exchanges[k]`| times row k from the next, after exchanging the two if
/// `exchanges[k]` is negative. Row k of U is `pivots[k]`, `firsts[k]` and `seconds[k]`.
template <class T, class Vector>
struct TridiagonalLu {
  using R = RealOf<T>;
  using Front = TridiagonalFront<T>;

  Vector multipliers;
  Vector pivots;
  Vector firsts;
  Vector seconds;
  Vector exchanges;

  /// The diagonals may be the first three vectors. Calls `check(k, whether pivot k is finite and not zero)` in turn.
  template <class Diagonal, class Index, class Check>
  BATCHLAS_DEVICE void factorise(Diagonal below, Diagonal on, Diagonal above, Index n, const Check& check) const {
    const auto record = [&](Index k, T pivot) {
      pivots.set(k, pivot);
      check(k, Front::is_sound(pivot));
    };
    Front front{on.get(0), n > 1 ? above.get(0) : T{}};
    BATCHLAS_UNROLL_BY(2)
    for (Index k = 0; k + 1 < n; ++k) {
      const auto step = front.advance(below.get(k), on.get(k + 1), k + 2 < n ? above.get(k + 1) : T{});
      record(k, step.pivot);
      multipliers.set(k, step.multiplier);
      firsts.set(k, step.first);
      seconds.set(k, step.second);
      exchanges.set(k, make<T>(select(step.stays, step.shrink, -step.shrink)));
    }
    record(n - 1, front.own);
  }

  /// `x` may be `b`. Returns whether `b` is finite and `x` is not.
  template <class Side, class Index>
  BATCHLAS_DEVICE auto solve(Side b, Side x, Index n) const {
    OverflowCheck<R> watch;
    T side = b.get(0);
    watch.sides.see(side);
    BATCHLAS_UNROLL_BY(2)
    for (Index k = 0; k + 1 < n; ++k) {
      const T next = b.get(k + 1);
      const R exchange = real(exchanges.get(k));
      watch.sides.see(next);
      x.set(k, Front::follow(side, next, exchange > R(0), multipliers.get(k), abs(exchange)));
    }
    TridiagonalBack<T> back{Divisor<T>(pivots.get(n - 1)).divide(side)};
    x.set(n - 1, back.near);
    BATCHLAS_UNROLL_BY(2)
    for (Index k = n - 2; k >= 0; --k) x.set(k, back.advance(pivots.get(k), firsts.get(k), seconds.get(k), x.get(k)));
    watch.solution.see(back.near);
    return watch.overflowed();
  }
};

/// A vector whose entries lie side by side.
template <class T>
struct Consecutive {
  T* data;

  BATCHLAS_DEVICE T get(int k) const { return data[k]; }
  BATCHLAS_DEVICE void set(int k, T value) const { data[k] = value; }
};

}  // namespace batchlas::device
