// Cyclic Jacobi for a Hermitian matrix. Its test for a negligible entry is relative to the two diagonal entries, so
// it finds the small eigenvalues of a scaled positive definite matrix to full accuracy (Demmel and Veselić, 1992).
#pragma once

#include "batchlas/device/detail/rotation.hh"

namespace batchlas::device {

inline constexpr int jacobi_sweep_limit = 60;

/// The rotation of columns p < q that clears a(q, p). The matrix is scaled by `UnitScale` and then by
/// `Constants::headroom`, which keeps the squares of its small entries normal.
template <class T>
struct JacobiRotation {
  using R = RealOf<T>;
  Rotation<T> rotation;
  R shift;  ///< Leaves a(p, p) and joins a(q, q).

  BATCHLAS_DEVICE static auto needed(R app, T aqp, R aqq) {
    const R epsilon = R(Constants<R>::epsilon);
    return norm(aqp) > max(abs((epsilon * app) * (epsilon * aqq)), R(Constants<R>::smallest));
  }

  /// The rotation is the identity in lanes where it is not `wanted`.
  template <class Mask>
  BATCHLAS_DEVICE JacobiRotation(Mask wanted, R app, T aqp, R aqq) {
    const R half_gap = R(0.5) * (aqq - app);
    const R inverse_radius = rsqrt(select(wanted, half_gap * half_gap + norm(aqp), R(1)));
    const R cosine_squared = select(wanted, R(0.5) + R(0.5) * abs(half_gap) * inverse_radius, R(1));
    const R secant = rsqrt(cosine_squared);
    const R size = select(wanted, R(0.5) * inverse_radius * secant, R(0));
    const R factor = select(half_gap < R(0), -size, size);
    rotation = {cosine_squared * secant, conj(aqp) * factor};
    shift = norm(aqp) * factor * secant;
  }
};

/// A rotation in Rutishauser's form. Rounding a cosine near 1 lengthens the columns slightly, and in the plain form
/// that error would accumulate over many sweeps.
template <class T>
struct SteadyRotation {
  T s;
  T tau;

  BATCHLAS_DEVICE explicit SteadyRotation(const Rotation<T>& rotation)
      : s(rotation.s), tau(s * reciprocal(rotation.c + RealOf<T>(1))) {}

  BATCHLAS_DEVICE void apply(T& x, T& y) const {
    const T rotated = subtract_product(x, conj(s), add_product(y, tau, x));
    y = add_product(y, s, subtract_product(x, conj(tau), y));
    x = rotated;
  }
};

/// One sweep. `d[i]` is the diagonal, `a(i, j)` the entry below it for i > j, and `rotate(p, q, rotation)` applies
/// a rotation to the eigenvectors. Returns where an entry was still not negligible. Elsewhere nothing has changed,
/// but for the sign of zeros.
template <class T, class Lower, class Rotate>
BATCHLAS_DEVICE auto jacobi_sweep(int n, RealOf<T>* d, const Lower& a, const Rotate& rotate) {
  using R = RealOf<T>;
  R rotations{};
  // Rounds of disjoint pairs converge in fewer rotations than the order by rows.
  BATCHLAS_UNROLL
  for (int round = 1; round < 2 * n; ++round) {
    BATCHLAS_UNROLL
    for (int p = 0; p < n; ++p) {
      const int q = p ^ round;
      if (q < p || q >= n) continue;
      const auto wanted = JacobiRotation<T>::needed(d[p], a(q, p), d[q]);
      if (!any(wanted)) continue;
      rotations = select(wanted, R(1), rotations);
      const JacobiRotation<T> step(wanted, d[p], a(q, p), d[q]);
      d[p] = d[p] - step.shift;
      d[q] = d[q] + step.shift;
      a(q, p) = choose(wanted, T{}, a(q, p));
      BATCHLAS_UNROLL
      for (int k = 0; k < n; ++k) {
        if (k == p || k == q) continue;
        T x = k > p ? a(k, p) : conj(a(p, k));
        T y = k > q ? a(k, q) : conj(a(q, k));
        step.rotation.apply(x, y);
        (k > p ? a(k, p) : a(p, k)) = conj_if(k < p, x);
        (k > q ? a(k, q) : a(q, k)) = conj_if(k < q, y);
      }
      rotate(p, q, step.rotation);
    }
  }
  return rotations > R(0);
}

}  // namespace batchlas::device
