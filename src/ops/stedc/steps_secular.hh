// The roots of the secular equation 1 + Σ z² / (δ − λ) = 0, where δ is a pole d, or for singular values its square.
#pragma once

#include "batchlas/device/scaling.hh"

namespace batchlas::ops {

template <class R>
struct alignas(2 * sizeof(R)) Pole {
  R d;
  R z;
};

/// λ = δ(`origin`) + `offset`, where the origin is the nearer pole, so that every δ − λ has all its digits.
template <class R, bool Singular>
struct alignas(2 * sizeof(R)) Root {
  R origin;
  R offset;

  /// δ(a) − δ(b).
  BATCHLAS_DEVICE static R gap(R a, R b) { return Singular ? (a - b) * (a + b) : a - b; }
  /// δ(d) − λ.
  BATCHLAS_DEVICE R distance(R d) const { return gap(d, origin) - offset; }
  /// At most 1 in size, and negative on the origin's side. Sums of these neither overflow nor underflow.
  BATCHLAS_DEVICE R nearness(R d) const { return offset * gpu::reciprocal(distance(d)); }
  BATCHLAS_DEVICE R value() const {
    return Singular ? device::SquareRoot<R>(origin * origin + offset).root : origin + offset;
  }
};

/// Finds the root after pole j of `count` ascending ones. Each step solves a model with two poles (Li, 1993) for the
/// factor by which the offset changes, and falls back on bisection if that leaves the bracket.
template <class R, bool Singular>
class SecularEquation {
 public:
  using Result = Root<R, Singular>;

  BATCHLAS_DEVICE SecularEquation(const Pole<R>* poles, int count) : poles_(poles), count_(count) {}

  BATCHLAS_DEVICE Result solve(int j) const {
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const bool last = j + 1 == count_;
    int near = j;
    int far = last ? gpu::max(j - 1, 0) : j + 1;
    R reach = 0;
    for (int i = 0; last && i < count_; ++i) reach += poles_[i].z * poles_[i].z;
    Result root{poles_[j].d, last ? reach : Result::gap(poles_[far].d, poles_[j].d) / 2};
    if (count_ == 1) return root;
    Sums sums = evaluate(root);
    if (!last && sums.value < 0) {
      near = j + 1;
      far = j;
      root = {poles_[near].d, -root.offset};
      sums = {-sums.value, sums.size, sums.slope, sums.slope - sums.near_slope};
    }

    const R weight = poles_[near].z * poles_[near].z;
    const R inverse_span = gpu::reciprocal(Result::gap(poles_[far].d, root.origin));
    R low = 0;
    R high = gpu::abs(root.offset);
    for (int step = 0; step < step_limit; ++step) {
      const R size = gpu::abs(root.offset);
      (sums.value > 0 ? high : low) = size;
      // Either the origin keeps its own weight, or it stands for all the poles on its side.
      const R factor =
          model_factor(sums, step % 2 == 1 && !last ? sums.near_slope : weight, root.offset * inverse_span);
      const bool inside = size * factor >= low && size * factor <= high && factor > 0;
      const bool settled = gpu::abs(sums.value) <= 8 * epsilon * sums.size || high - low <= 2 * epsilon * high ||
                           (inside && (factor - 1) * (factor - 1) <= epsilon / 16);
      if (inside && (settled || step < 10 || step % 2 == 0)) {
        root.offset *= factor;
      } else if (!settled) {
        root.offset = gpu::copysign(low > 0 ? low * (high / low) * gpu::rsqrt(high / low) : high / 16, root.offset);
      }
      if (settled) break;
      sums = evaluate(root);
    }
    return root;
  }

 private:
  static constexpr int step_limit = 160;

  /// The function times the offset, the size of its terms, and its slope times the square of the offset.
  struct Sums {
    R value;
    R size;
    R slope;
    R near_slope;  ///< From the poles on the origin's side.
  };

  BATCHLAS_DEVICE Sums evaluate(Result root) const {
    Sums sums{root.offset, gpu::abs(root.offset), 0, 0};
    BATCHLAS_UNROLL_BY(4)
    for (int i = 0; i < count_; ++i) {
      const Pole<R> pole = poles_[i];
      const R term = pole.z * root.nearness(pole.d);
      sums.value += pole.z * term;
      sums.size += gpu::abs(pole.z * term);
      sums.slope += term * term;
      sums.near_slope += pole.z * term < 0 ? term * term : 0;
    }
    return sums;
  }

  /// The positive root r of value + s (1 − 1 / r) + (slope − s) (1 − q) (r − 1) / (1 − q r), where the other pole is
  /// at r = 1 / q. It may be NaN.
  BATCHLAS_DEVICE static R model_factor(const Sums& sums, R s, R q) {
    const R unit = gpu::reciprocal(sums.slope);
    s = gpu::min(s * unit, R(1));
    const R rest = (1 - s) * (1 - q);
    const R level = sums.value * unit + s;
    const R a = rest - q * level;
    const R b = level + s * q - rest;
    const R square = gpu::abs(b * b + 4 * a * s);
    const R root = square * gpu::rsqrt(square);
    return b > 0 ? 2 * s / (b + root) : (root - b) / (2 * a);
  }

  const Pole<R>* poles_;
  int count_;
};

}  // namespace batchlas::ops
