// The exponential of a number, which is an item of order 1. It serves a GPU thread and a SIMD pack.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// Moves the last bits of a number into its exponent, and clears the others. A SIMD pack has its own.
BATCHLAS_DEVICE float into_exponent(float x) { return gpu::bit_cast<float>(gpu::bit_cast<uint32_t>(x) << 23); }
BATCHLAS_DEVICE double into_exponent(double x) { return gpu::bit_cast<double>(gpu::bit_cast<uint64_t>(x) << 52); }

BATCHLAS_INLINE constexpr double factorial(int k) {
  double product = 1;
  for (; k > 1; --k) product *= k;
  return product;
}

/// The sum of zᵏ / k! from `First` to `Last`, over the first power.
template <int First, int Last, class T>
BATCHLAS_DEVICE T taylor_from(T z) {
  constexpr double weight = 1 / factorial(First);
  if constexpr (First == Last) {
    return make<T>(RealOf<T>(weight));
  } else {
    return add_product(make<T>(RealOf<T>(weight)), taylor_from<First + 1, Last>(z), z);
  }
}

/// Replaces x by eˣ, and returns `info`. Multiples of log 2 and of i π/2 come off first, each in two parts.
template <class T, class Element>
BATCHLAS_DEVICE RealOf<T> exponentiate_number(T& x) {
  using R = RealOf<T>;
  constexpr bool single = sizeof(Element) == 4;
  // A sum with this is rounded to a whole number, which its last bits then hold.
  const R shift(Element(1.5) / Constants<Element>::epsilon);
  const auto nearest_whole = [&](R y) { return (y + shift) - shift; };
  const auto power_of_two = [&](R k) { return into_exponent(k + (shift + R(single ? 127 : 1023))); };
  const auto within = [](R y, R limit) { return max(min(y, limit), -limit); };
  const auto is_finite = [](T y) { return real(y) * R(0) + imag(y) * R(0) == R(0); };

  const auto given = is_finite(x);
  const R bounded = within(real(x), R(single ? 110 : 750));
  const R twos = nearest_whole(bounded * R(1.4426950408889634));
  const R reduced = (bounded - twos * R(0.693145751953125)) - twos * R(1.4286068203094173e-06);
  if constexpr (is_complex_v<T>) {
    const R turns = nearest_whole(x.im * R(0.6366197723675814));
    const R angle = (x.im - turns * R(1.5703125)) - turns * R(0.00048382679489661923);
    // An angle that is too large to reduce has no digits of its phase, but the modulus must still be right.
    x = taylor_from<0, (single ? 10 : 17)>(T{reduced, within(angle, R(0.79))});
    const R quarter = turns - R(4) * nearest_whole(turns * R(0.25));
    x = choose(abs(quarter) == R(1), T{-x.im, x.re} * quarter, x * select(abs(quarter) == R(2), R(-1), R(1)));
  } else {
    x = taylor_from<0, (single ? 7 : 13)>(reduced);
  }
  const R half = nearest_whole(twos * R(0.5));
  x = x * power_of_two(half) * power_of_two(twos - half);
  const auto found = is_finite(x);
  const R nan(Constants<Element>::nan);
  x = choose(given & found, x, make<T>(nan, nan));
  return select(given, select(found, R(0), R(-2)), R(-1));
}

}  // namespace batchlas::device
