// Real numbers that the host gives to kernels of either precision.
#pragma once

#include <cstdint>

#include "batchlas/any_matrix.hh"

namespace batchlas::gpu {

/// A double that a kernel of floats reads with `as`, and so without the type double, which some devices lack.
class Parameter {
 public:
  constexpr Parameter() = default;
  Parameter(double value)
      : bits_(__builtin_bit_cast(uint64_t, value)),
        nearest_(static_cast<float>(value)),
        below_(nearest_ > value ? __builtin_nextafterf(nearest_, -__builtin_huge_valf()) : nearest_) {}

  BATCHLAS_INLINE operator double() const {
    double value = 0;
    __builtin_memcpy(&value, &bits_, sizeof(value));
    return value;
  }

  /// The nearest `R`.
  template <class R>
  BATCHLAS_INLINE R as() const {
    if constexpr (sizeof(R) == 4) {
      return nearest_;
    } else {
      return *this;
    }
  }

  /// The largest `R` that is not above it.
  template <class R>
  BATCHLAS_INLINE R rounded_down() const {
    return sizeof(R) == 4 ? below_ : as<R>();
  }

  BATCHLAS_INLINE bool is_zero() const { return bits_ << 1 == 0; }

 private:
  uint64_t bits_ = 0;
  float nearest_ = 0;
  float below_ = 0;
};

/// The type of a threshold in a kernel of `R`s: double, unless the kernel may meet a device that has none.
#ifdef __SYCL_DEVICE_ONLY__
template <class R>
using Threshold = R;
#else
template <class R>
using Threshold = double;
#endif

}  // namespace batchlas::gpu
