// A real or complex number with an exponent of its own, which neither overflows nor underflows.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/elementary.hh"

namespace batchlas::ops {

/// `mantissa` × 2^`exponent`. What is not finite becomes NaN.
template <class T>
struct Wide {
  using R = gpu::RealOf<T>;
  static constexpr int digits = sizeof(R) == 4 ? 23 : 52;
  static constexpr int bias = sizeof(R) == 4 ? 127 : 1023;
  static constexpr int of_zero = -(1 << 29);

  T mantissa;  ///< 0, or with a `largest_part` from 2 up to 4.
  int exponent;

  BATCHLAS_DEVICE static R largest_part(T x) {
    return gpu::is_complex_v<T> ? gpu::max(gpu::abs(gpu::real(x)), gpu::abs(gpu::imag(x))) : gpu::abs(gpu::real(x));
  }

  /// 2^`power` for a power of at most `bias`, or 0 if that is not a normal number.
  BATCHLAS_DEVICE static R two_to(int power) {
    const int field = gpu::max(power + bias, 0);
    if constexpr (sizeof(R) == 4) {
      return gpu::bit_cast<R>(static_cast<uint32_t>(field) << digits);
    } else {
      return gpu::bit_cast<R>(static_cast<uint64_t>(field) << digits);
    }
  }

  /// x × 2^`power`.
  BATCHLAS_DEVICE static Wide of(T x, int power = 0) {
    const int lift = largest_part(x) < gpu::Constants<R>::smallest ? digits : 0;
    return of_normal(x * two_to(lift), power - lift);
  }

  BATCHLAS_DEVICE bool is_zero() const { return device::size1(mantissa) == 0; }
  BATCHLAS_DEVICE bool is_finite() const { return device::size1(mantissa) < gpu::Constants<R>::infinity; }

  /// The nearest `T` to this number times 2^`power`.
  BATCHLAS_DEVICE T rounded(int power = 0) const {
    const int total = gpu::min(gpu::max(exponent + power, -4 * bias), 4 * bias);
    if (total > -bias && total <= bias) return mantissa * two_to(total);
    return gpu::make<T>(gpu::ldexp(gpu::real(mantissa), total), gpu::ldexp(gpu::imag(mantissa), total));
  }

  BATCHLAS_DEVICE Wide times(Wide other) const {
    return of_normal(mantissa * other.mantissa, exponent + other.exponent);
  }

  /// A real number over itself is exactly 1, so that equal rows cancel.
  BATCHLAS_DEVICE Wide over(Wide other) const {
    if constexpr (gpu::is_complex_v<T>) {
      const T top = mantissa * gpu::conj(other.mantissa);
      const R bottom = gpu::norm(other.mantissa);
      return of_normal({top.re / bottom, top.im / bottom}, exponent - other.exponent);
    } else {
      return of_normal(mantissa / other.mantissa, exponent - other.exponent);
    }
  }

  /// This number minus a b.
  BATCHLAS_DEVICE Wide minus_product(Wide a, Wide b) const {
    const int other = a.exponent + b.exponent;
    const int top = gpu::max(exponent, other);
    return of_normal(
        gpu::subtract_product(mantissa * two_to(exponent - top), a.mantissa * two_to(other - top), b.mantissa), top);
  }

 private:
  BATCHLAS_DEVICE static Wide of_normal(T x, int power) {
    const R size = largest_part(x);
    int field = 0;
    if constexpr (sizeof(R) == 4) {
      field = static_cast<int>(gpu::bit_cast<uint32_t>(size) >> digits);
    } else {
      field = static_cast<int>(gpu::bit_cast<uint64_t>(size) >> digits);
    }
    const int shift = bias + 1 - gpu::max(field, 1);
    return {x * two_to(shift), size == 0 ? of_zero : gpu::max(power - shift, int{of_zero})};
  }
};

}  // namespace batchlas::ops
