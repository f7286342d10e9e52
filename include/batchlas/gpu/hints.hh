// Hints to the compiler and the caches. They change no result.
#pragma once

#include "batchlas/gpu/compiler.hh"

namespace batchlas::gpu {

/// A pointer to global memory that the compiler keeps as it is. Else nvcc adds each later offset to the terms that the
/// pointer came from, in 64 bits, which takes several instructions for each access.
template <class T>
BATCHLAS_DEVICE T* as_base(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

/// Says, for this thread alone, that the 32 bytes of global memory around `address` will soon be read.
BATCHLAS_DEVICE void prefetch_sector([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

}  // namespace batchlas::gpu
