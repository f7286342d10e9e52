#pragma once

#include "batchlas/gpu/compiler.hh"

namespace batchlas::gpu {

/// A hint, which each thread gives for itself, that the 32 bytes of global memory around `address` will soon be read.
BATCHLAS_DEVICE void prefetch_sector([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

}  // namespace batchlas::gpu
