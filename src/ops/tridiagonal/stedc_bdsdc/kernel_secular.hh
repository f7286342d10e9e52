// The roots of the secular equation 1 + Σ z² / (δ − λ) = 0, where δ is a pole d, or for singular values its square.
// What takes any real type `R` serves both a GPU thread and the lanes of a CPU.
#pragma once

#include "batchlas/device/detail/scaling.hh"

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
BATCHLAS_DEVICE R inverse_distance(R distance) {
  return gpu::reciprocal(distance);
}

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
  BATCHLAS_DEVICE R nearness(R d) const { return offset * inverse_distance(distance(d)); }
  /// (δ(d) − λ) / (δ(d) − δ(pole)).
  BATCHLAS_DEVICE R ratio(R d, R pole) const { return distance(d) * inverse_distance(gap(d, pole)); }
  BATCHLAS_DEVICE R value() const {
    return Singular ? device::SquareRoot<R>(origin * origin + offset).root : origin + offset;
  }
};

/// The secular function times the offset, the size of its terms, and the first two Taylor coefficients of that product
/// as a function of the factor on the offset.
template <class R>
struct SecularSums {
  R value;
  R size;
  R slope{};
  R curvature{};

  BATCHLAS_DEVICE void add(R z, R nearness) {
    using gpu::abs;
    const R term = z * nearness;
    value = value + z * term;
    size = size + abs(z * term);
    slope = slope + term * term;
    curvature = curvature + term * term * nearness;
  }
};

inline constexpr int secular_step_limit = 160;

/// The bracket of the size of an offset. Each step solves a model for the factor by which the offset changes, and falls
/// back on bisection if that leaves the bracket. The model has the origin with its own weight (Li, 1993), and for all
/// other poles a single one with their slope and curvature, so it converges cubically.
template <class R>
struct SecularSearch {
  R low{};
  R high;

  /// Takes a step, and returns whether another is needed.
  BATCHLAS_DEVICE auto improve(R& offset, const SecularSums<R>& sums, R weight, int step) {
    using gpu::abs, gpu::any, gpu::copysign, gpu::rsqrt, gpu::select;
    const R epsilon(gpu::Constants<R>::epsilon);
    const R size = abs(offset);
    low = select(sums.value > R(0), low, size);
    high = select(sums.value > R(0), size, high);
    const R factor = model_factor(sums, weight);
    const R change = abs(factor - R(1));
    const auto inside = (size * factor >= low) & (size * factor <= high) & (factor > R(0));
    const auto settled = (abs(sums.value) <= R(8) * epsilon * sums.size) | (high - low <= R(2) * epsilon * high) |
                         (inside & (change * change * change <= epsilon * R(1.0 / 64)));
    const auto modelled = step < 10 || step % 2 == 0 ? inside : inside & settled;
    const auto bisected = (!modelled) & (!settled);
    offset = select(modelled, offset * factor, offset);
    if (any(bisected)) {
      const R middle = select(low > R(0), low * (high / low) * rsqrt(high / low), high * R(1.0 / 16));
      offset = select(bisected, copysign(middle, offset), offset);
    }
    return !settled;
  }

 private:
  /// The positive root r of value + s (1 − 1 / r) + (slope − s) (r − 1) / (1 − v (r − 1)), where s is the origin's
  /// weight and v the nearness of the other pole. If there is none it is negative or NaN.
  BATCHLAS_DEVICE static R model_factor(const SecularSums<R>& sums, R weight) {
    using gpu::abs, gpu::max, gpu::min, gpu::reciprocal, gpu::rsqrt, gpu::select;
    const R epsilon(gpu::Constants<R>::epsilon);
    const R one(1);
    const R unit = reciprocal(sums.slope);
    const R s = min(weight * unit, one);
    const R rest = one - s;
    const R v = min(max((sums.curvature * unit + s) * reciprocal(rest + epsilon), epsilon - one), one);
    const R level = sums.value * unit + s;
    const R a = rest - v * level;
    const R b = level * (one + v) + s * v - rest;
    const R c = s * (one + v);
    const R square = abs(b * b + R(4) * a * c);
    const R root = square * rsqrt(square);
    return select(b > R(0), R(2) * c, root - b) / select(b > R(0), b + root, R(2) * a);
  }
};

/// Finds the root after pole j of `count` ascending ones.
template <class R, bool Singular, class Team = OneLane>
class SecularEquation {
 public:
  using Result = Root<R, Singular>;

  BATCHLAS_DEVICE SecularEquation(const Pole<R>* poles, int count, const Team& team = {})
      : poles_(poles), count_(count), team_(team) {}

  /// With no poles, `j` must be 0 and the result has no meaning.
  BATCHLAS_DEVICE Result solve(int j, int step_limit = secular_step_limit) const {
    const bool last = j + 1 >= count_;
    R reach = 0;
    for (int i = team_.lane(); last && i < count_; i += team_.size()) reach += poles_[i].z * poles_[i].z;
    reach = team_.sum(reach);
    Result root{poles_[j].d, last ? reach : Result::gap(poles_[j + 1].d, poles_[j].d) / 2};
    bool open = count_ > 1;
    SecularSums<R> sums = evaluate(root, open);
    int near = j;
    if (!last && sums.value < 0) {
      near = j + 1;
      root = {poles_[near].d, -root.offset};
      sums = {-sums.value, sums.size, sums.slope, -sums.curvature};
    }

    const R weight = poles_[near].z * poles_[near].z;
    SecularSearch<R> search{0, gpu::abs(root.offset)};
    for (int step = 0; step < step_limit; ++step) {
      if (open) open = search.improve(root.offset, sums, weight, step);
      if (!team_.any(open)) break;
      sums = evaluate(root, open);
    }
    return root;
  }

 private:
  BATCHLAS_DEVICE SecularSums<R> evaluate(Result root, bool wanted) const {
    const int count = wanted ? count_ : 0;
    const R first = team_.lane() == 0 ? root.offset : 0;
    SecularSums<R> sums{first, gpu::abs(first)};
    BATCHLAS_UNROLL_BY(4)
    for (int i = team_.lane(); i < count; i += team_.size()) sums.add(poles_[i].z, root.nearness(poles_[i].d));
    return {team_.sum(sums.value), team_.sum(sums.size), team_.sum(sums.slope), team_.sum(sums.curvature)};
  }

  const Pole<R>* poles_;
  int count_;
  [[no_unique_address]] Team team_;
};

}  // namespace batchlas::ops
