#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::ops::updating {

using namespace device;
using gpu::select;

/// Takes an entry of a vector into a diagonal entry of the factor. A downdate is a hyperbolic rotation in the mixed
/// form, which Bojanczyk, Brent, Van Dooren and de Hoog (1987) show to be stable. `T` may be a pack.
template <class T>
struct alignas(16) alignas(T) Rotation {
  using R = RealOf<T>;

  R of_entry;
  R cosine;
  T of_vector;
  T sine;

  /// Overwrites `diagonal`, which is NaN if the downdate leaves no positive one.
  BATCHLAS_DEVICE static Rotation taking(R& diagonal, T entry, bool downdate) {
    const UnitScale<R> unit(max(abs(diagonal), size1(entry)));
    const R before = diagonal * unit.factor;
    const T v = entry * unit.factor;
    const R square = downdate ? before * before - norm(v) : before * before + norm(v);
    const auto vanishes = square == R(0);
    const R inverse = rsqrt(select(square > R(0), square, R(Constants<R>::nan)));
    R after = square * inverse;
    after = after + (square - after * after) * (R(0.5) * inverse);
    if (downdate) {
      diagonal = after * unit.inverse;
      const R quotient = reciprocal(before);
      return {before * inverse, after * quotient, -conj(v) * inverse, v * quotient};
    }
    diagonal = select(vanishes, R(0), after * unit.inverse);
    const R cosine = select(vanishes, R(1), before * inverse);
    const T sine = choose(vanishes, T{}, v * inverse);
    return {cosine, cosine, conj(sine), sine};
  }

  template <bool Downdate>
  BATCHLAS_DEVICE void apply(T& entry, T& v) const {
    const T old = entry;
    entry = add_product(old * of_entry, of_vector, v);
    v = subtract_product(v * cosine, sine, Downdate ? entry : old);
  }
};

}  // namespace batchlas::ops::updating
