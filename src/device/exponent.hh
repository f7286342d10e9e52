// Powers of two as integers, for the steps whose numbers may lie beyond their type's range.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/elementary.hh"

namespace batchlas::device {

/// The exponent of the largest power of two in the type.
template <class R>
inline constexpr int top_exponent = sizeof(R) == 4 ? 127 : 1023;

/// ⌊log₂ |x|⌋ of a finite number, subnormal ones included. That of 0 is less than any other's.
template <class R>
BATCHLAS_DEVICE int exponent_of(R x) {
  const bool subnormal = abs(x) < Constants<R>::smallest;
  const R normal = subnormal ? abs(x) * R(0x1p64) : abs(x);
  const int bias = top_exponent<R> + (subnormal ? 64 : 0);
  if constexpr (sizeof(R) == 4) {
    return static_cast<int>(gpu::bit_cast<uint32_t>(normal) >> 23) - bias;
  } else {
    return static_cast<int>(gpu::bit_cast<uint64_t>(normal) >> 52) - bias;
  }
}

/// x 2ᵉ, which is exact unless it is subnormal or overflows.
template <class T>
BATCHLAS_DEVICE T shifted(T x, int exponent) {
  if (exponent == 0) return x;
  return make<T>(gpu::ldexp(real(x), exponent), is_complex_v<T> ? gpu::ldexp(imag(x), exponent) : 0);
}

/// The larger of |re| and |im|, which unlike `size1` cannot overflow.
template <class T>
BATCHLAS_DEVICE RealOf<T> larger_part(T x) {
  return max(abs(real(x)), abs(imag(x)));
}

/// A true division, for a divisor whose reciprocal may be out of range.
template <class T>
BATCHLAS_DEVICE T quotient(T x, RealOf<T> divisor) {
  return make<T>(real(x) / divisor, imag(x) / divisor);
}

/// How far an exponent lies outside the safe range, in which numbers can be summed, and multiplied by the entries of
/// unit vectors, with no overflow and no loss of digits. The result is 0 except near the ends of the type's range.
template <class R>
BATCHLAS_DEVICE int excess_of(int exponent) {
  constexpr int limit = top_exponent<R> - (sizeof(R) == 4 ? 32 : 64);
  return exponent - max(-limit, min(exponent, limit));
}

}  // namespace batchlas::device
