// What an elimination needs of the factors of a `BlockMma`, besides the product.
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

/// Entry `i` of those that `left` was made from, which is `known`. Taking it from there frees the registers of that.
template <class R>
BATCHLAS_DEVICE R entry_of([[maybe_unused]] const typename BlockMma<R, Range::Any>::Left& left, [[maybe_unused]] int i,
                           [[maybe_unused]] R known) {
#if __CUDA_ARCH__ >= 800
  R high = left.high[i % 2 * 2 + i / 2];
  if constexpr (sizeof(R) == 4) {
    return fmaf(left.low[i % 2 * 2 + i / 2], 1 / BlockMma<R, Range::Any>::low_scale, high);
  } else {
    asm volatile("" : "+d"(high));
    return -high;
  }
#else
  return known;
#endif
}

}  // namespace batchlas::gpu
