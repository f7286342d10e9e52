// Addresses in shared memory that the compiler keeps as they are.
#pragma once

#include "batchlas/gpu/compiler.hh"

namespace batchlas::gpu {

/// As `as_base`. Else nvcc rebuilds each later address from the terms of this one, in three instructions.
template <class T>
BATCHLAS_DEVICE T* as_shared_base(T* pointer) {
#ifdef __CUDA_ARCH__
  auto address = static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
  asm("" : "+r"(address));
  return static_cast<T*>(__cvta_shared_to_generic(address));
#else
  return pointer;
#endif
}

}  // namespace batchlas::gpu
