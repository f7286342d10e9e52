// Sizes, exact scalings and divisions that neither overflow nor underflow. Like the other scalar mathematics in this
// folder, it serves any real type that offers the functions of gpu/real.hh, and branches only through `select`.
#pragma once

#include "batchlas/gpu/real.hh"

namespace batchlas::device {

using gpu::abs, gpu::any, gpu::copysign, gpu::max, gpu::min, gpu::select;
using gpu::add_product, gpu::conj, gpu::conj_if, gpu::imag, gpu::make, gpu::norm, gpu::real, gpu::subtract_product;
using gpu::Complex, gpu::Constants, gpu::is_complex_v, gpu::RealOf;
using gpu::power_of_two_below, gpu::reciprocal, gpu::rsqrt;

/// `select` on each part of a real or complex number.
template <class Mask, class T>
BATCHLAS_DEVICE T choose(Mask condition, T yes, T no) {
  return make<T>(select(condition, real(yes), real(no)), select(condition, imag(yes), imag(no)));
}

/// |re| + |im|: the size by which LAPACK compares pivots.
template <class T>
BATCHLAS_DEVICE RealOf<T> size1(T x) {
  if constexpr (is_complex_v<T>) {
    return abs(x.re) + abs(x.im);
  } else {
    return abs(x);
  }
}

/// The largest part of any number seen, or NaN once one was not finite.
template <class R>
struct Magnitude {
  R largest{};
  R zero_or_nan{};

  template <class T>
  BATCHLAS_DEVICE void see(T x) {
    if constexpr (is_complex_v<T>) {
      see(x.re);
      see(x.im);
    } else {
      largest = max(largest, abs(x));
      zero_or_nan = zero_or_nan + x * R(0);
    }
  }

  BATCHLAS_DEVICE auto finite() const { return zero_or_nan == R(0); }
};

/// The power of two that brings `size` to between 1 and 4, or as near as a normal factor can, and its inverse.
template <class R>
struct UnitScale {
  R inverse;
  R factor;

  BATCHLAS_DEVICE explicit UnitScale(R size)
      : inverse(min(max(power_of_two_below(size), R(Constants<R>::smallest)), R(1 / Constants<R>::smallest))),
        factor(reciprocal(inverse)) {}
};

/// Divides by a finite number other than 0 with multiplications, even where its reciprocal is not a normal number.
template <class T>
struct Divisor {
  using R = RealOf<T>;
  R scale;
  T inverse;

  Divisor() = default;
  BATCHLAS_DEVICE explicit Divisor(T value) {
    if constexpr (is_complex_v<T>) {
      scale = UnitScale<R>(size1(value)).factor;
      inverse = conj(value * scale) * reciprocal(norm(value * scale));
    } else {
      scale = select(abs(value) > R(1 / Constants<R>::smallest), R(0.25), R(1));
      scale = select(abs(value) < R(Constants<R>::smallest), R(1 / Constants<R>::epsilon), scale);
      inverse = reciprocal(value * scale);
    }
  }

  BATCHLAS_DEVICE T divide(T x) const { return (x * scale) * inverse; }
};

/// √x and 1 / √x of any finite positive number, subnormal ones included.
template <class R>
struct SquareRoot {
  R inverse;
  R root;

  BATCHLAS_DEVICE explicit SquareRoot(R x) {
    const R scale = select(x < R(Constants<R>::smallest), R(Constants<R>::headroom), R(1));
    inverse = rsqrt(x * scale * scale) * scale;
    root = x * inverse;
    root = root + (x - root * root) * (R(0.5) * inverse);
  }
};

/// In a matrix that `UnitScale` has scaled, a square below this is treated as zero. A square above it has lost no
/// digits to underflow.
template <class R>
BATCHLAS_DEVICE R negligible_square() {
  return R(Constants<R>::smallest / Constants<R>::epsilon);
}

/// Whether |a| > |b|, for components of a unit vector.
template <class T>
BATCHLAS_DEVICE auto exceeds(T a, T b) {
  if constexpr (is_complex_v<T>) {
    return norm(a) > norm(b);
  } else {
    return abs(a) > abs(b);
  }
}

/// The factor of modulus 1 that makes `largest`, the largest component of a unit vector, real and positive.
template <class T>
BATCHLAS_DEVICE T aligning_phase(T largest) {
  if constexpr (is_complex_v<T>) {
    return conj(largest) * rsqrt(norm(largest));
  } else {
    return copysign(T(1), largest);
  }
}

}  // namespace batchlas::device
