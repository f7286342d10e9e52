// Householder reduction of a Hermitian tile to a real tridiagonal matrix, A = Q T Qᴴ, as in LAPACK's hetd2.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/sum.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Adds to `y` the contribution to A v of `Cols` columns of the lower triangle, from column j on. The diagonal term is
/// added last, as many small terms that were added after it could all round the same way.
template <int Cols, class P>
BATCHLAS_INLINE void add_hermitian_columns(Tile<P> a, int n, int j, const P* v, P* y) {
  P sums[Cols];
  P weights[Cols];
  BATCHLAS_STRAIGHT
  for (int c = 0; c < Cols; ++c) {
    weights[c] = v[j + c];
    sums[c] = y[j + c];
    BATCHLAS_STRAIGHT
    for (int left = 0; left < c; ++left) {
      sums[c] = add_product(sums[c], a(j + c, j + left), weights[left]);
      sums[left] = add_product(sums[left], conj(a(j + c, j + left)), weights[c]);
    }
  }
  for (int i = j + Cols; i < n; ++i) {
    P sum = y[i];
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c) {
      sum = add_product(sum, a(i, j + c), weights[c]);
      sums[c] = add_product(sums[c], conj(a(i, j + c)), v[i]);
    }
    y[i] = sum;
  }
  BATCHLAS_STRAIGHT
  for (int c = 0; c < Cols; ++c) y[j + c] = sums[c] + weights[c] * real(a(j + c, j + c));
}

/// Subtracts v wᴴ + w vᴴ from `Cols` columns of the lower triangle, from column j on.
template <int Cols, class P>
BATCHLAS_INLINE void subtract_rank_two(Tile<P> a, int n, int j, const P* v, const P* w) {
  P v_row[Cols];
  P w_row[Cols];
  const auto update = [&](int i, int cols) {
    const P vi = v[i];
    const P wi = w[i];
    BATCHLAS_STRAIGHT
    for (int c = 0; c < cols; ++c) {
      a(i, j + c) = subtract_product(subtract_product(a(i, j + c), vi, w_row[c]), wi, v_row[c]);
    }
  };
  BATCHLAS_STRAIGHT
  for (int c = 0; c < Cols; ++c) {
    v_row[c] = conj(v[j + c]);
    w_row[c] = conj(w[j + c]);
    update(j + c, c + 1);
  }
  for (int i = j + Cols; i < n; ++i) update(i, Cols);
}

/// The largest order that is reduced.
inline constexpr int max_reduced_order = 128;

/// The columns that are reflected together.
template <class P>
inline constexpr int reflected_together = is_complex_v<P> ? 2 : 4;

/// Reduces the lower triangle of a scaled, column-major tile to the diagonal `d` and the subdiagonal `e`. Reflector k
/// is left in `tau[k]` and below the diagonal of column k.
template <class P>
BATCHLAS_INLINE void tridiagonalize(Tile<P> a, int n, RealOf<P>* d, RealOf<P>* e, P* tau) {
  using R = RealOf<P>;
  P w[max_reduced_order];
  for (int k = 0; k < n - 1; ++k) {
    P* v = &a(0, k);
    Sum<R> tail;
    for (int i = k + 2; i < n; ++i) tail.add(norm(v[i]));
    const Reflector<P> reflector(v[k + 1], tail.total());
    d[k] = real(v[k]);
    e[k] = reflector.beta;
    tau[k] = reflector.tau;
    v[k + 1] = make<P>(R(1));
    w[k + 1] = P{};
    for (int i = k + 2; i < n; ++i) {
      v[i] = v[i] * reflector.scale;
      w[i] = P{};
    }

    for_blocks<reflected_together<P>>(
        k + 1, n, [&]<int Cols>(Constant<Cols>, int j) { add_hermitian_columns<Cols>(a, n, j, v, w); });
    Sum<R> form;
    for (int i = k + 1; i < n; ++i) form.add(real(conj(v[i]) * w[i]));
    const R correction = R(0.5) * norm(reflector.tau) * form.total();
    for (int i = k + 1; i < n; ++i) w[i] = reflector.tau * w[i] - v[i] * correction;
    for_blocks<reflected_together<P>>(k + 1, n,
                                      [&]<int Cols>(Constant<Cols>, int j) { subtract_rank_two<Cols>(a, n, j, v, w); });
  }
  d[n - 1] = real(a(n - 1, n - 1));
  e[n - 1] = R(0);
}

}  // namespace batchlas::simd::BATCHLAS_ISA
