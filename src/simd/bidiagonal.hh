// Householder reduction of a tile to a real bidiagonal matrix.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/sum.hh"
#include "simd/householder.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Clears the first column of `a` below its top, where the reflector is left, and sets `beta` and `tau`.
template <class P>
BATCHLAS_INLINE void clear_column(Tile<P> a, int rows, int cols, RealOf<P>& beta, P& tau) {
  Sum<RealOf<P>> tail;
  for (int i = 1; i < rows; ++i) tail.add(norm(a(i, 0)));
  const Reflector<P> reflector(a(0, 0), tail.total());
  for (int i = 1; i < rows; ++i) a(i, 0) = a(i, 0) * reflector.scale;
  beta = reflector.beta;
  tau = reflector.tau;
  reflect(a, conj(tau), a.from(0, 1), rows, cols - 1);
}

/// Reduces a tall, scaled tile to L B Wᵀ. The reflectors of L are left in its columns and `taus`, and those of W in its
/// rows and the `cols` taus that follow.
template <class P>
BATCHLAS_INLINE void bidiagonalize(Tile<P> a, int rows, int cols, RealOf<P>* d, RealOf<P>* e, P* taus) {
  e[cols - 1] = RealOf<P>(0);
  for (int k = 0; k < cols; ++k) {
    clear_column(a.from(k, k), rows - k, cols - k, d[k], taus[k]);
    if (k + 1 < cols) clear_column(a.from(k, k + 1).transposed(), cols - k - 1, rows - k, e[k], taus[cols + k]);
  }
}

}  // namespace batchlas::simd::BATCHLAS_ISA
