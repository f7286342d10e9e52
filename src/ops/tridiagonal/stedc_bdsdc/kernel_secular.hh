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

/// The threads that share the sums over the poles for one value, where that is a single thread. On a GPU all threads of
/// a subgroup must reach each `sum`, `product` and `any`, so one with no work takes part with no poles.
struct OneLane {
  BATCHLAS_DEVICE static constexpr int lane() { return 0; }
  BATCHLAS_DEVICE static constexpr int size() { return 1; }
  /// Whether the team only repeats another's value, to fill a subgroup.
  BATCHLAS_DEVICE static constexpr bool is_spare() { return false; }
  /// Whether this thread writes the value's results.
  BATCHLAS_DEVICE static constexpr bool leads() { return true; }
  BATCHLAS_DEVICE static bool any(bool vote) { return vote; }
  template <class T>
  BATCHLAS_DEVICE static T sum(T value) {
    return value;
  }
  template <class T>
  BATCHLAS_DEVICE static T product(T value) {
    return value;
  }
};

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
template <class R, bool Singular, class Team = OneLane>
class SecularEquation {
 public:
  using Result = Root<R, Singular>;

  BATCHLAS_DEVICE SecularEquation(const Pole<R>* poles, int count, const Team& team = {})
      : poles_(poles), count_(count), team_(team) {}

  /// With no poles, `j` must be 0 and the result has no meaning.
  BATCHLAS_DEVICE Result solve(int j, int step_limit = 160) const {
    const bool last = j + 1 >= count_;
    R reach = 0;
    for (int i = team_.lane(); last && i < count_; i += team_.size()) reach += poles_[i].z * poles_[i].z;
    reach = team_.sum(reach);
    Result root{poles_[j].d, last ? reach : Result::gap(poles_[j + 1].d, poles_[j].d) / 2};
    bool open = count_ > 1;
    Sums sums = evaluate(root, open);
    int near = j;
    if (!last && sums.value < 0) {
      near = j + 1;
      root = {poles_[near].d, -root.offset};
      sums = {-sums.value, sums.size, sums.slope, -sums.curvature};
    }

    const R weight = poles_[near].z * poles_[near].z;
    Bracket bracket{0, gpu::abs(root.offset)};
    for (int step = 0; step < step_limit; ++step) {
      if (open) open = improve(root.offset, bracket, sums, weight, step);
      if (!team_.any(open)) break;
      sums = evaluate(root, open);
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

  /// Of the size of the offset.
  struct Bracket {
    R low;
    R high;
  };

  /// Takes a step, and returns whether another is needed.
  BATCHLAS_DEVICE static bool improve(R& offset, Bracket& bracket, const Sums& sums, R weight, int step) {
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const R size = gpu::abs(offset);
    const R low = bracket.low = sums.value > 0 ? bracket.low : size;
    const R high = bracket.high = sums.value > 0 ? size : bracket.high;
    const R factor = model_factor(sums, weight);
    const bool inside = size * factor >= low && size * factor <= high && factor > 0;
    const bool settled = gpu::abs(sums.value) <= 8 * epsilon * sums.size || high - low <= 2 * epsilon * high ||
                         (inside && (factor - 1) * (factor - 1) * gpu::abs(factor - 1) <= epsilon / 64);
    if (inside && (settled || step < 10 || step % 2 == 0)) {
      offset *= factor;
    } else if (!settled) {
      offset = gpu::copysign(low > 0 ? low * (high / low) * gpu::rsqrt(high / low) : high / 16, offset);
    }
    return !settled;
  }

  BATCHLAS_DEVICE Sums evaluate(Result root, bool wanted) const {
    const int count = wanted ? count_ : 0;
    R value = team_.lane() == 0 ? root.offset : 0;
    R size = gpu::abs(value);
    R slope = 0;
    R curvature = 0;
    BATCHLAS_REDUCE(+ : value, size, slope, curvature)
    for (int i = team_.lane(); i < count; i += team_.size()) {
      const R z = poles_[i].z;
      const R nearness = root.nearness(poles_[i].d);
      const R term = z * nearness;
      value += z * term;
      size += gpu::abs(z * term);
      slope += term * term;
      curvature += term * term * nearness;
    }
    return {team_.sum(value), team_.sum(size), team_.sum(slope), team_.sum(curvature)};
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
  [[no_unique_address]] Team team_;
};

}  // namespace batchlas::ops
