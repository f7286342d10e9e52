// Gaussian elimination with partial pivoting of a tridiagonal matrix, for a thread or a SIMD pack. Vectors are anything
// with `get(k)` and `set(k, value)`.
#pragma once

#include "batchlas/device/scaling.hh"

namespace batchlas::device {

/// Step k subtracts `multipliers[k]` times row k from the next, after exchanging the two if `exchanges[k]` is not 0.
/// Row k of U is `pivots[k]`, `firsts[k]` and `seconds[k]`.
template <class T, class Vector>
struct TridiagonalLu {
  using R = RealOf<T>;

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
      const auto positive = size1(pivot) > R(0);
      check(k, select(positive, size1(pivot), R(Constants<R>::infinity)) < R(Constants<R>::infinity));
    };
    T own = on.get(0);
    T beside = n > 1 ? above.get(0) : T{};
    BATCHLAS_UNROLL_BY(2)
    for (Index k = 0; k + 1 < n; ++k) {
      const T next[3] = {below.get(k), on.get(k + 1), k + 2 < n ? above.get(k + 1) : T{}};
      const auto stays = size1(own) >= size1(next[0]);
      const T pivot = choose(stays, own, next[0]);
      const T first = choose(stays, beside, next[1]);
      const T second = choose(stays, T{}, next[2]);
      const T multiplier = Divisor<T>(pivot).divide(choose(stays, next[0], own));
      own = subtract_product(choose(stays, next[1], beside), multiplier, first);
      beside = subtract_product(choose(stays, next[2], T{}), multiplier, second);
      record(k, pivot);
      multipliers.set(k, multiplier);
      firsts.set(k, first);
      seconds.set(k, second);
      exchanges.set(k, make<T>(select(stays, R(0), R(1))));
    }
    record(n - 1, own);
  }

  /// `x` may be `b`.
  template <class Side, class Index>
  BATCHLAS_DEVICE void solve(Side b, Side x, Index n) const {
    T own = b.get(0);
    BATCHLAS_UNROLL_BY(2)
    for (Index k = 0; k + 1 < n; ++k) {
      const T next = b.get(k + 1);
      const auto stays = real(exchanges.get(k)) == R(0);
      const T top = choose(stays, own, next);
      own = subtract_product(choose(stays, next, own), multipliers.get(k), top);
      x.set(k, top);
    }
    T near = Divisor<T>(pivots.get(n - 1)).divide(own);
    T far{};
    x.set(n - 1, near);
    BATCHLAS_UNROLL_BY(2)
    for (Index k = n - 2; k >= 0; --k) {
      const T rest = subtract_product(subtract_product(x.get(k), seconds.get(k), far), firsts.get(k), near);
      far = near;
      near = Divisor<T>(pivots.get(k)).divide(rest);
      x.set(k, near);
    }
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
