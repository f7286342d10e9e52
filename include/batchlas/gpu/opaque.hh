#pragma once

#include "batchlas/gpu/compiler.hh"

namespace batchlas::gpu {

/// The same number, about which the compiler then knows nothing. It cannot move what depends on it out of a loop.
BATCHLAS_DEVICE int opaque(int value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

}  // namespace batchlas::gpu
