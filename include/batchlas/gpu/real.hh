// The operations on float and double that kernels' mathematics is written in. A SIMD pack offers the same names, so
// one template serves a GPU thread and a pack.
#pragma once

#include "batchlas/gpu/complex.hh"

namespace batchlas::gpu {

template <class R>
struct Constants;

template <>
struct Constants<float> {
  static constexpr float epsilon = 0x1p-23F;
  static constexpr float smallest = 0x1p-126F;  ///< The least normal number.
  static constexpr float infinity = __builtin_huge_valf();
  static constexpr float nan = __builtin_nanf("");
  static constexpr float headroom = 0x1p40F;  ///< Far above 1, with a square that is far from overflowing.
};

template <>
struct Constants<double> {
  static constexpr double epsilon = 0x1p-52;
  static constexpr double smallest = 0x1p-1022;
  static constexpr double infinity = __builtin_huge_val();
  static constexpr double nan = __builtin_nan("");
  static constexpr double headroom = 0x1p400;
};

template <class To, class From>
BATCHLAS_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

template <class T>
BATCHLAS_DEVICE T select(bool condition, T yes, T no) {
  return condition ? yes : no;
}
BATCHLAS_DEVICE bool any(bool condition) { return condition; }

BATCHLAS_DEVICE float abs(float x) { return __builtin_fabsf(x); }
BATCHLAS_DEVICE double abs(double x) { return __builtin_fabs(x); }
BATCHLAS_DEVICE float copysign(float x, float sign) { return __builtin_copysignf(x, sign); }
BATCHLAS_DEVICE double copysign(double x, double sign) { return __builtin_copysign(x, sign); }

/// If one argument is NaN, `max` and `min` may return either argument.
template <class R>
  requires(!__is_class(R))
BATCHLAS_DEVICE R max(R a, R b) {
  return a > b ? a : b;
}
template <class R>
  requires(!__is_class(R))
BATCHLAS_DEVICE R min(R a, R b) {
  return a < b ? a : b;
}

/// |x| without its mantissa: 0 for a subnormal number, and infinity for one that is not finite.
BATCHLAS_DEVICE float power_of_two_below(float x) { return bit_cast<float>(bit_cast<uint32_t>(x) & 0x7F800000U); }
BATCHLAS_DEVICE double power_of_two_below(double x) {
  return bit_cast<double>(bit_cast<uint64_t>(x) & 0x7FF0000000000000U);
}

// 1 / x and 1 / √x to the last place, where both the argument and the result are normal numbers. CUDA's own spend
// a branch and a call on the other cases.
#ifdef __CUDA_ARCH__
BATCHLAS_DEVICE float reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(y, fmaf(-x, y, 1), y);
}
BATCHLAS_DEVICE double reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  y = fma(y, fma(error, error, error), y);
  return fma(y, fma(-x, y, 1.0), y);
}
BATCHLAS_DEVICE float rsqrt(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(0.5F * y, fmaf(-x * y, y, 1), y);
}
BATCHLAS_DEVICE double rsqrt(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x * y, y, 1.0);
  return fma(y * error, fma(0.375, error, 0.5), y);
}
#else
BATCHLAS_DEVICE float reciprocal(float x) { return 1 / x; }
BATCHLAS_DEVICE double reciprocal(double x) { return 1 / x; }
#ifdef __HIP_DEVICE_COMPILE__
// The built-in square root is an instruction with half the digits there.
BATCHLAS_DEVICE double rsqrt(double x) {
  const double y = __builtin_amdgcn_rsq(x);
  const double error = __builtin_fma(-x * y, y, 1.0);
  return __builtin_fma(y * error, __builtin_fma(0.375, error, 0.5), y);
}
#else
BATCHLAS_DEVICE double rsqrt(double x) { return 1 / __builtin_sqrt(x); }
#endif
BATCHLAS_DEVICE float rsqrt(float x) { return 1 / __builtin_sqrtf(x); }
#endif

}  // namespace batchlas::gpu
