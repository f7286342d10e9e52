// The lowest eigenpair of a scaled symmetric tridiagonal matrix, for a thread or for each SIMD lane. `d(i)` and `e(i)`
// refer to its entries, and the last e is 0.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

template <class R>
class LowestPair {
 public:
  /// Laguerre's iteration, started below the spectrum. Apart from rounding, the iterate x stays below it, so T − x has
  /// a Cholesky factorisation. `E` is the scalar type.
  template <class E, class Diagonal, class Beside>
  BATCHLAS_DEVICE LowestPair(E /*type*/, int n, const Diagonal& d, const Beside& e) : n_(n) {
    R bound = d(0);
    R above{};
    for (int i = 0; i < n; ++i) {
      const R radius = above + abs(e(i));
      bound = min(bound, d(i) - radius);
      noise_ = max(noise_, abs(d(i)) + radius);
      above = abs(e(i));
    }
    const auto zero = noise_ == R(0);
    noise_ = R(Constants<E>::epsilon) * select(zero, R(1), noise_);
    shift_ = value_ = bound - R(4) * noise_;
    R retreat = noise_;
    auto overshot = retreat < R(0);
    auto working = !overshot;
    BATCHLAS_ROLLED
    for (int round = 0; round < most_rounds && any(working); ++round) {
      // The derivatives of the pivots, over minus the pivots, give Σ 1 / (λ − x) and Σ 1 / (λ − x)².
      R fill{};
      R slope{};
      R bend{};
      R first{};
      R second{};
      R least(1);
      BATCHLAS_UNROLL_BY(2)
      for (int i = 0; i < n; ++i) {
        const R pivot = (d(i) - shift_) - fill;
        const R inverse = reciprocal(pivot);
        least = select(pivot < least, pivot, least);
        bend = fill * (bend + R(2) * slope * slope) * inverse;
        slope = (R(1) + fill * slope) * inverse;
        first = first + slope;
        second = second + (slope * slope + bend);
        fill = e(i) * e(i) * inverse;
      }
      const R count(static_cast<E>(n));
      const R spread = count * second * (R(1) + R(8 * Constants<E>::epsilon) * count) - first * first;
      const R square = max(count - R(1), R(Constants<E>::epsilon * Constants<E>::epsilon)) * abs(spread);
      const R step = count * reciprocal(first + square * rsqrt(square));
      const auto definite = least > R(0);
      const auto advances = working & definite & !overshot & (step > noise_);
      const auto retreats = working & !definite;
      value_ = select(advances, shift_ + step, select(working & definite & (step <= noise_), shift_ + step, value_));
      shift_ = select(advances, value_, select(retreats, shift_ - retreat, shift_));
      retreat = select(retreats, R(2) * retreat, retreat);
      overshot = overshot | retreats;
      working = advances | retreats;
    }
    value_ = select(zero, R(0), value_);
  }

  BATCHLAS_DEVICE R value() const { return value_; }

  /// Two steps of inverse iteration, which overwrite the matrix. The signs of the start vector are chosen so that no
  /// terms cancel, and so it cannot be orthogonal to the eigenvector. Returns the inverse of the length of `z`.
  template <class Diagonal, class Beside, class Vector>
  BATCHLAS_DEVICE R vector(const Diagonal& d, const Beside& e, const Vector& z) const {
    R fill{};
    R sign(1);
    for (int i = 0; i < n_; ++i) {
      const R beside = e(i);
      const R inverse = reciprocal(max((d(i) - (shift_ - noise_)) - fill, noise_ * noise_));
      d(i) = inverse * noise_;
      e(i) = beside * inverse;
      fill = beside * beside * inverse;
      z(i) = sign;
      sign = select(beside > R(0), -sign, sign);
    }
    R square{};
    for (int round = 0; round < 2; ++round) {
      for (int i = 1; i < n_; ++i) z(i) = z(i) - e(i - 1) * z(i - 1);
      R below{};
      square = R(0);
      for (int i = n_ - 1; i >= 0; --i) {
        z(i) = below = d(i) * z(i) - e(i) * below;
        square = square + below * below;
      }
    }
    return rsqrt(square);
  }

 private:
  /// The limit is high because Laguerre's iteration converges only linearly to a cluster.
  static constexpr int most_rounds = 500;

  int n_;
  R noise_{};
  R shift_;
  R value_;
};

}  // namespace batchlas::device
