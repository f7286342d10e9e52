// The size of a set of numbers from an integer maximum, which needs no separate test for NaN.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// A word that grows with the exponent of the larger part of `x`.
template <class T>
BATCHLAS_DEVICE uint32_t exponent_bits(T x) {
  if constexpr (is_complex_v<T>) {
    return max(exponent_bits(x.re), exponent_bits(x.im));
  } else if constexpr (sizeof(T) == 4) {
    return gpu::bit_cast<uint32_t>(x) & 0x7F800000U;
  } else {
    return static_cast<uint32_t>(gpu::bit_cast<uint64_t>(x) >> 32) & 0x7FF00000U;
  }
}

/// What `power_of_two_below` gives for a number with these bits.
template <class R>
BATCHLAS_DEVICE R from_exponent_bits(uint32_t bits) {
  if constexpr (sizeof(R) == 4) {
    return gpu::bit_cast<R>(bits);
  } else {
    return gpu::bit_cast<R>(uint64_t{bits} << 32);
  }
}

}  // namespace batchlas::device
