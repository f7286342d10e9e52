// Arithmetic in fewer instructions than the compiler or real.hh would use.
#pragma once

#include "batchlas/gpu/real.hh"

namespace batchlas::gpu {

// 1 / x and 1 / √x to within two roundings. The argument and the result must be normal numbers, except that the
// reciprocal of a float may be 0.
#ifdef __CUDA_ARCH__
BATCHLAS_DEVICE float rough_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
BATCHLAS_DEVICE double rough_reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(y, fma(error, error, error), y);
}
BATCHLAS_DEVICE float rough_rsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
BATCHLAS_DEVICE float rough_reciprocal(float x) { return reciprocal(x); }
BATCHLAS_DEVICE double rough_reciprocal(double x) { return reciprocal(x); }
BATCHLAS_DEVICE float rough_rsqrt(float x) { return rsqrt(x); }
#endif
BATCHLAS_DEVICE double rough_rsqrt(double x) { return rsqrt(x); }

/// a b + c, where the compiler may not choose another product to fuse with the sum.
template <class R>
BATCHLAS_DEVICE R fused(R a, R b, R c) {
#ifdef __CUDA_ARCH__
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

}  // namespace batchlas::gpu
