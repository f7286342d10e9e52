// Counting.
#pragma once

#include "batchlas/gpu/real.hh"

namespace batchlas::gpu {

BATCHLAS_DEVICE int count_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

/// Adds 1 to a counter in shared memory that other threads may add to. The emulator runs a block's threads in turn.
BATCHLAS_DEVICE void increment(int32_t* counter) {
#ifdef __CUDA_ARCH__
  atomicAdd(counter, 1);
#else
  ++*counter;
#endif
}

}  // namespace batchlas::gpu
