// A Householder reflector on tiles.
#pragma once

#include "simd/group.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Multiplies `rows` x `cols` of `c` by I − tau v vᴴ. The first entry of the column `v` stands for 1.
template <class P>
BATCHLAS_INLINE void reflect(Tile<P> v, P tau, Tile<P> c, int rows, int cols) {
  for_blocks<block_side<P>>(0, cols, [&]<int Cols>(Constant<Cols>, int j) {
    Block<P, 1, Cols> weights(c.from(0, j));
    for (int i = 1; i < rows; ++i) {
      weights.for_each(
          [&](int, int e) { weights.at[0][e] = add_product(weights.at[0][e], conj(v(i, 0)), c(i, j + e)); });
    }
    weights.for_each([&](int, int e) {
      weights.at[0][e] = tau * weights.at[0][e];
      c(0, j + e) = c(0, j + e) - weights.at[0][e];
    });
    for (int i = 1; i < rows; ++i) {
      const P entry = v(i, 0);
      weights.for_each([&](int, int e) { c(i, j + e) = subtract_product(c(i, j + e), entry, weights.at[0][e]); });
    }
  });
}

}  // namespace batchlas::simd::BATCHLAS_ISA
