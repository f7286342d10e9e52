// Moduli and sums of squares that overflow or underflow only where their results do, and that keep NaN.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// The larger of two sizes, or NaN if either is.
template <class R>
BATCHLAS_DEVICE R larger(R a, R b) {
  return select(a <= b, b, select(b < a, a, a + b));
}

/// √x of 0, a positive number, infinity or NaN.
template <class R>
BATCHLAS_DEVICE R root_of(R x) {
  return select(x == x + x, x, SquareRoot<R>(x).root);
}

template <class T>
BATCHLAS_DEVICE RealOf<T> modulus(T x) {
  using R = RealOf<T>;
  if constexpr (is_complex_v<T>) {
    const UnitScale<R> scale(max(abs(x.re), abs(x.im)));
    return root_of(norm(x * scale.factor)) * scale.inverse;
  } else {
    return abs(x);
  }
}

/// Sums the squares of numbers at three scales, and takes the one that was in range (after Blue, 1978).
template <class R>
struct SquareSum {
  R shrunk{};
  R plain{};
  R grown{};

  template <class T>
  BATCHLAS_DEVICE void see(T x) {
    shrunk = shrunk + norm(x * R(shrink));
    plain = plain + norm(x);
    grown = grown + norm(x * R(grow));
  }

  friend BATCHLAS_DEVICE SquareSum operator+(SquareSum a, SquareSum b) {
    return {a.shrunk + b.shrunk, a.plain + b.plain, a.grown + b.grown};
  }

  BATCHLAS_DEVICE R root() const {
    const auto small = plain < R(least_plain);
    const auto large = plain > R(1 / Constants<R>::smallest);
    return root_of(select(small, grown, select(large, shrunk, plain))) *
           select(small, R(1 / grow), select(large, R(1 / shrink), R(1)));
  }

 private:
  using Real = decltype(+Constants<R>::epsilon);
  static constexpr bool single = sizeof(Real) == 4;
  /// If the plain sum is at least this, the squares that underflowed are negligible in it.
  static constexpr Real least_plain = single ? 0x1p-64 : 0x1p-512;
  static constexpr Real grow = single ? 0x1p90 : 0x1p600;
  static constexpr Real shrink = single ? 0x1p-90 : 0x1p-600;
};

}  // namespace batchlas::device
