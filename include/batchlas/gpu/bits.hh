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

}  // namespace batchlas::gpu
