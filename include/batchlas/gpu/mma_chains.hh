// Several of `BlockMma`'s products at once. One of floats is a chain of six instructions that wait for each other, and
// a warp keeps the tensor cores busy only if it has several chains under way.
#pragma once

#include "batchlas/gpu/mma.hh"

namespace batchlas::gpu {

/// Subtracts from each `d[n]` the products of the terms `a(n)` and `b(n)`, as `BlockMma::subtract` does.
template <class R, int Count, class Lefts, class Rights>
BATCHLAS_DEVICE void subtract_chains(R (&d)[Count][4], const Lefts& a, const Rights& b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(R) == 4) {
    R sums[Count][4] = {};
    BATCHLAS_UNROLL
    for (int link = 0; link < 6; ++link) {
      const int term = link < 4 ? link / 2 : link % 2;
      BATCHLAS_UNROLL
      for (int n = 0; n < Count; ++n) {
        native::mma(sums[n], link < 4 && link % 2 == 0 ? a(n)[term].low : a(n)[term].high,
                    link < 4 && link % 2 == 1 ? b(n)[term].low : b(n)[term].high);
      }
    }
    BATCHLAS_UNROLL
    for (int at = 0; at < 4 * Count; ++at) d[at / 4][at % 4] -= sums[at / 4][at % 4];
  } else
#endif
  {
    BATCHLAS_UNROLL
    for (int n = 0; n < Count; ++n) BlockMma<R, Range::Moderate>::subtract(d[n], a(n), b(n));
  }
}

}  // namespace batchlas::gpu
