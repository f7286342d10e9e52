// The multipliers of an elimination as a factor of a `BlockMma` of floats.
#pragma once

#include "batchlas/gpu/mma.hh"

namespace batchlas::gpu {

/// Takes fewer instructions than the factor's own constructor, but a float that is infinite, or within 2^-11 of that,
/// acts as NaN.
BATCHLAS_DEVICE auto as_multipliers([[maybe_unused]] Team<32> team, const float (&x)[2]) {
  using Product = BlockMma<float, Range::Any>;
#if __CUDA_ARCH__ >= 800
  Product::Right right;
  BATCHLAS_UNROLL
  for (int i = 0; i < 2; ++i) {
    right.high[i] = bit_cast<float>((bit_cast<uint32_t>(x[i]) + 0x1000) & 0xFFFFE000);
    right.low[i] = (x[i] - right.high[i]) * Product::low_scale;
  }
  return right;
#else
  return Product::Right(team, x);
#endif
}

}  // namespace batchlas::gpu
