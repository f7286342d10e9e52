// Left-looking Cholesky factorisation of a tile, a block of registers at a time.
#pragma once

#include "simd/group.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Finishes the diagonal block at (j, j), and gives the reciprocals of its diagonal.
template <int Size, class P>
BATCHLAS_INLINE void cholesky_diagonal(Tile<P> a, int j, RealOf<P>* inverses, FirstFailure<RealOf<P>>& status) {
  using R = RealOf<P>;
  Block<P, Size, Size, Part::Lower> block(a.from(j, j));
  block.template subtract<true>(a.from(j, 0), a.from(j, 0).transposed(), j);
  BATCHLAS_STRAIGHT
  for (int k = 0; k < Size; ++k) {
    const R pivot = real(block.at[k][k]);
    status.check((pivot > R(0)) & (pivot < R(Constants<R>::infinity)));
    const Roots roots(pivot);
    const R inverse = inverses[j + k] = roots.inverse;
    block.at[k][k] = make<P>(roots.root);
    BATCHLAS_STRAIGHT
    for (int i = k + 1; i < Size; ++i) {
      block.at[i][k] = block.at[i][k] * inverse;
      BATCHLAS_STRAIGHT
      for (int c = k + 1; c <= i; ++c) {
        block.at[i][c] = subtract_product(block.at[i][c], block.at[i][k], conj(block.at[c][k]));
      }
    }
  }
  block.store(a.from(j, j));
}

/// Finishes the block at (i, j), below a finished diagonal block.
template <int Rows, int Cols, class P>
BATCHLAS_INLINE void cholesky_below(Tile<P> a, int i, int j, const RealOf<P>* inverses) {
  Block<P, Rows, Cols> block(a.from(i, j));
  block.template subtract<true>(a.from(i, 0), a.from(j, 0).transposed(), j);
  block.for_each([&](int r, int c) {
    BATCHLAS_STRAIGHT
    for (int k = 0; k < c; ++k)
      block.at[r][c] = subtract_product(block.at[r][c], block.at[r][k], conj(a(j + c, j + k)));
    block.at[r][c] = block.at[r][c] * inverses[j + c];
  });
  block.store(a.from(i, j));
}

/// Overwrites the lower triangle with L, and gives the reciprocals of its diagonal.
template <int Order, class P>
BATCHLAS_INLINE FirstFailure<RealOf<P>> cholesky(Tile<P> a, int n, RealOf<P>* inverses, Lookahead& ahead) {
  FirstFailure<RealOf<P>> status;
  if constexpr (Order != any_order) {
    cholesky_diagonal<Order>(a, 0, inverses, status);
  } else {
    for_blocks<block_side<P>>(0, n, [&]<int Cols>(Constant<Cols>, int j) {
      cholesky_diagonal<Cols>(a, j, inverses, status);
      for_blocks<block_side<P>>(j + Cols, n, [&]<int Rows>(Constant<Rows>, int i) {
        ahead.advance(Rows * Cols);
        cholesky_below<Rows, Cols>(a, i, j, inverses);
      });
    });
  }
  return status;
}

}  // namespace batchlas::simd::BATCHLAS_ISA
