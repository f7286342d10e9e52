// What the band kernels divide by, for a thread or a SIMD pack.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::ops {

/// The root of a pivot of Cholesky's method and its reciprocal, or NaN unless the pivot is finite and positive.
template <class R>
struct PositivePivot : device::SquareRoot<R> {
  BATCHLAS_DEVICE explicit PositivePivot(R square) : device::SquareRoot<R>(square) {}

  /// The correction of the root is NaN for a square that is zero, negative or infinite.
  BATCHLAS_DEVICE auto is_sound() const { return this->root > R(0); }
};

/// An infinite divisor would give zeros, which look like a solution. This one gives NaN.
template <class T>
BATCHLAS_DEVICE device::Divisor<T> finite_divisor(T value) {
  return device::Divisor<T>(value + value * gpu::RealOf<T>(0));
}

/// Whether step k of `gbtrf` can have given this pivot, where the next `reach` rows were candidates too.
BATCHLAS_INLINE bool is_within_reach(int64_t k, int32_t pivot, int64_t reach) {
  return pivot > k && pivot <= k + 1 + reach;
}

}  // namespace batchlas::ops
