#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// The Householder reflector H = I − tau v vᴴ with Hᴴ (alpha, x) = (beta, 0), where beta is real and v = (1, scale x).
/// These are LAPACK's conventions. The vector is part of a matrix that `UnitScale` has scaled.
template <class T>
struct Reflector {
  using R = RealOf<T>;
  R beta;
  T tau;
  T scale;

  /// `tail` is |x|².
  BATCHLAS_DEVICE Reflector(T alpha, R tail) {
    if constexpr (is_complex_v<T>) tail = tail + alpha.im * alpha.im;
    const auto needed = tail > negligible_square<R>();
    const R square = select(needed, real(alpha) * real(alpha) + tail, R(1));
    const R size = rsqrt(square);
    const R inverse = select(real(alpha) < R(0), size, -size);
    const R full = square * inverse;
    const T gap = alpha - make<T>(full);
    beta = select(needed, full, real(alpha));
    tau = choose(needed, -gap * inverse, T{});
    if constexpr (is_complex_v<T>) {
      scale = choose(needed, conj(gap) * reciprocal(norm(gap)), T{});
    } else {
      scale = select(needed, reciprocal(gap), T{});
    }
  }
};

}  // namespace batchlas::device
