#pragma once

#include "batchlas/gpu/real.hh"

namespace batchlas::gpu {

/// As `reciprocal`, in fewer instructions and with an error of up to one unit in the last place.
template <class R>
BATCHLAS_DEVICE R quick_reciprocal(R x) {
#ifdef __CUDA_ARCH__
  R y;
  if constexpr (sizeof(R) == 4) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = fma(-x, y, 1.0);
    return fma(y, fma(error, error, error), y);
  }
#else
  return reciprocal(x);
#endif
}

}  // namespace batchlas::gpu
