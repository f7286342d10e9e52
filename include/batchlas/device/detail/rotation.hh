// Plane rotations, and the QL step of a symmetric tridiagonal matrix that is made of them.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// A real cosine and a sine of type `S`.
template <class S>
struct Rotation {
  RealOf<S> c;
  S s;

  /// (x, y) ← (c x − conj(s) y, s x + c y).
  template <class T>
  BATCHLAS_DEVICE void apply(T& x, T& y) const {
    const T rotated = c * x - conj(s) * y;
    y = c * y + s * x;
    x = rotated;
  }
};

/// Whether the entry `e` between the diagonal entries `a` and `b` splits a scaled tridiagonal matrix.
template <class R>
BATCHLAS_DEVICE auto splits(R a, R e, R b) {
  const R bound = R(Constants<R>::epsilon) * (abs(a) + abs(b));
  return e * e <= max(bound * bound, negligible_square<R>());
}

/// Wilkinson's shift: the eigenvalue of (a, e; e, b) that is nearer to `a`. `e` does not split the matrix.
template <class R>
BATCHLAS_DEVICE R wilkinson_shift(R a, R e, R b) {
  const R half_gap = R(0.5) * (b - a);
  const R square = half_gap * half_gap + e * e;
  const R radius = square * rsqrt(square);
  return a - e * e * reciprocal(half_gap + select(half_gap < R(0), -radius, radius));
}

/// One shifted QL step on the unsplit rows l..m of a scaled tridiagonal matrix, where e[i] joins d[i] and d[i + 1].
/// It is the recurrence of Bowdler, Martin, Reinsch and Wilkinson (1968), with the diagonal of Pal, Walker and Kahan.
/// Each rotation has an old e[i] as one leg, so its length cannot underflow.
template <class R>
struct QlStep {
  struct Entries {
    R d;
    R e;
  };

  R shift;
  R p;
  Rotation<R> rotation{R(1), R(0)};

  /// `last` is d[m].
  BATCHLAS_DEVICE QlStep(R shift, R last) : shift(shift), p(last - shift) {}

  /// Takes the old d[i] and e[i] for i = m − 1 down to l, and gives the new d[i + 1] and e[i + 1]. `rotation` then
  /// applies to columns i and i + 1 of the eigenvectors.
  BATCHLAS_DEVICE Entries advance(Entries old) {
    const Rotation<R> before = rotation;
    const R gamma = before.c * p;
    const R square = p * p + old.e * old.e;
    const R inverse = rsqrt(square);
    rotation = {p * inverse, old.e * inverse};
    p = rotation.c * (old.d - shift) - rotation.s * (before.c * old.e);
    return {gamma + (old.d - rotation.c * p), before.s * (square * inverse)};
  }

  /// The new d[l] and e[l].
  BATCHLAS_DEVICE Entries finish() const { return {rotation.c * p + shift, rotation.s * p}; }
};

}  // namespace batchlas::device
