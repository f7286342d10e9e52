// The roots of the secular equation 1 + Σ z² / (δ − λ) = 0, where δ is a pole d, or for singular values its square.
#pragma once

#include "batchlas/device/detail/scaling.hh"

/// Precedes a loop over the poles that only adds or multiplies into the named variables. A CPU runs it in SIMD lanes.
#ifdef BATCHLAS_ISA
#define BATCHLAS_OPENMP(text) _Pragma(#text)
#define BATCHLAS_REDUCE(...) BATCHLAS_OPENMP(omp simd reduction(__VA_ARGS__))
#else
#define BATCHLAS_REDUCE(...) BATCHLAS_UNROLL_BY(4)
#endif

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
  /// `offset` / (δ(d) − λ), which is at most 1 in size, and negative for the poles on the origin's side. Sums of these
  /// neither overflow nor underflow.
  BATCHLAS_DEVICE R nearness(R d) const { return offset * gpu::reciprocal(distance(d)); }
  BATCHLAS_DEVICE R value() const {
    return Singular ? device::SquareRoot<R>(origin * origin + offset).root : origin + offset;
  }
};

/// Finds the root after pole j of `count` ascending ones. Each step solves a model for the factor by which the offset
/// changes, and falls back on bisection if that leaves the bracket. The model has the origin with its own weight (Li,
/// 1993), and for all other poles a single one with their slope and curvature, so it converges cubically.
template <class R, bool Singular>
class SecularEquation {
 public:
  using Result = Root<R, Singular>;

  BATCHLAS_DEVICE SecularEquation(const Pole<R>* poles, int count) : poles_(poles), count_(count) {}

  BATCHLAS_DEVICE Result solve(int j, int step_limit = 160) const {
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const bool last = j + 1 == count_;
    int near = j;
    R reach = 0;
    for (int i = 0; last && i < count_; ++i) reach += poles_[i].z * poles_[i].z;
    Result root{poles_[j].d, last ? reach : Result::gap(poles_[j + 1].d, poles_[j].d) / 2};
    if (count_ == 1) return root;
    Sums sums = evaluate(root);
    if (!last && sums.value < 0) {
      near = j + 1;
      root = {poles_[near].d, -root.offset};
      sums = {-sums.value, sums.size, sums.slope, -sums.curvature};
    }

    const R weight = poles_[near].z * poles_[near].z;
    R low = 0;
    R high = gpu::abs(root.offset);
    for (int step = 0; step < step_limit; ++step) {
      const R size = gpu::abs(root.offset);
      (sums.value > 0 ? high : low) = size;
      const R factor = model_factor(sums, weight);
      const bool inside = size * factor >= low && size * factor <= high && factor > 0;
      const bool settled = gpu::abs(sums.value) <= 8 * epsilon * sums.size || high - low <= 2 * epsilon * high ||
                           (inside && (factor - 1) * (factor - 1) * gpu::abs(factor - 1) <= epsilon / 64);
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
  /// The secular function times the offset, the size of its terms, and the first two Taylor coefficients of that
  /// product as a function of the factor on the offset.
  struct Sums {
    R value;
    R size;
    R slope;
    R curvature;
  };

  BATCHLAS_DEVICE Sums evaluate(Result root) const {
    R value = root.offset;
    R size = gpu::abs(root.offset);
    R slope = 0;
    R curvature = 0;
    BATCHLAS_REDUCE(+ : value, size, slope, curvature)
    for (int i = 0; i < count_; ++i) {
      const R z = poles_[i].z;
      const R nearness = root.nearness(poles_[i].d);
      const R term = z * nearness;
      value += z * term;
      size += gpu::abs(z * term);
      slope += term * term;
      curvature += term * term * nearness;
    }
    return {value, size, slope, curvature};
  }

  /// The positive root r of value + s (1 − 1 / r) + (slope − s) (r − 1) / (1 − v (r − 1)), where s is the origin's
  /// weight and v the nearness of the other pole. If there is none it is negative or NaN.
  BATCHLAS_DEVICE static R model_factor(const Sums& sums, R weight) {
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const R unit = gpu::reciprocal(sums.slope);
    const R s = gpu::min(weight * unit, R(1));
    const R rest = 1 - s;
    const R v = gpu::min(gpu::max((sums.curvature * unit + s) * gpu::reciprocal(rest + epsilon), epsilon - 1), R(1));
    const R level = sums.value * unit + s;
    const R a = rest - v * level;
    const R b = level * (1 + v) + s * v - rest;
    const R c = s * (1 + v);
    const R square = gpu::abs(b * b + 4 * a * c);
    const R root = square * gpu::rsqrt(square);
    return b > 0 ? 2 * c / (b + root) : (root - b) / (2 * a);
  }

  const Pole<R>* poles_;
  int count_;
};

}  // namespace batchlas::ops
