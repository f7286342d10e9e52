// One eigenpair of D + ρ z zᵀ for each thread, from poles that lie in shared memory in any order.
//
// The poles and the weights ρ z² are scaled so that ρ is about 1, and the poles are rounded to a grid. An entry whose z
// is negligible moves far away and has no weight. So every quantity stays within a few powers of epsilon, and poles
// that are close are equal, which lets all threads deflate at once.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/rough.hh"

namespace batchlas::device {

using gpu::rough_reciprocal, gpu::rough_rsqrt;

/// A power of two to which adding any pole makes no difference.
template <class R>
inline constexpr R far_pole = R(sizeof(R) == 4 ? 0x1p60 : 0x1p150);

template <class R>
struct alignas(2 * sizeof(R)) WeightedPole {
  R pole;
  R weight;
};

/// `origin` is the pole that is nearer to the root, so that the root's distance from every pole has all its digits.
template <class R>
struct alignas(2 * sizeof(R)) OffsetRoot {
  R origin;
  R offset;
};

/// The offset over the distance from the root to `pole`, which is at most 1 in size.
template <class R>
BATCHLAS_DEVICE R nearness(R pole, R origin, R inverse_offset) {
  return rough_reciprocal((pole - origin) * inverse_offset - 1);
}

/// Calls `visit(index, element)` for a range of whole quads of a list.
template <class Element, class Visit>
BATCHLAS_DEVICE void for_quads(const Element* list, int begin, int end, const Visit& visit) {
  BATCHLAS_ROLLED
  for (int first = begin; first < end; first += quad) {
    const Quad<Element> elements = reinterpret_cast<const Quad<Element>&>(list[first]);
    BATCHLAS_UNROLL
    for (int i = 0; i < quad; ++i) visit(first + i, elements[i]);
  }
}

/// 1 + Σ weight / (pole − λ) = 0, for distinct poles.
template <class R>
class RankOneEquation {
 public:
  BATCHLAS_DEVICE RankOneEquation(const WeightedPole<R>* poles, int begin, int end)
      : poles_(poles), begin_(begin), end_(end) {}

  /// The root between two neighbouring poles. If `above` is far, the root is within `reach` of `below`. Each step
  /// solves a model for the factor on the offset, or else bisects. The model has the origin with its own weight, and
  /// for the other poles a single one with their slope and curvature, so it converges cubically.
  BATCHLAS_DEVICE OffsetRoot<R> solve(WeightedPole<R> below, WeightedPole<R> above, R reach) const {
    constexpr R epsilon = Constants<R>::epsilon;
    constexpr int step_limit = 160;
    constexpr R cube_root = R(sizeof(R) == 4 ? 0x1p-8 : 0x1p-18);
    const bool last = above.pole == far_pole<R>;
    WeightedPole<R> origin = below;
    R low = 0;
    R high = last ? reach : (above.pole - below.pole) / 2;
    R size = high;
    R sign = 1;
    BATCHLAS_ROLLED
    for (int step = 0; step < step_limit; ++step) {
      Sums sums = evaluate(origin.pole, sign * size);
      if (step == 0 && !last && sums.value < 0) {
        origin = above;
        sign = -1;
        sums = {-sums.value, sums.size, sums.slope, -sums.curvature};
      }
      low = sums.value > 0 ? low : size;
      high = sums.value > 0 ? size : high;
      const R factor = model_factor(sums, origin.weight);
      const bool inside = (size * factor > low) & (size * factor <= high);
      const bool settled = (abs(sums.value) <= 4 * epsilon * sums.size) | (inside & (abs(factor - 1) <= cube_root));
      if (settled) return {origin.pole, sign * (inside ? size * factor : size)};
      if (inside & (step < 10 || step % 2 == 0)) {
        size *= factor;
      } else {
        if (high - low <= 4 * epsilon * high) break;
        const R ratio = high * reciprocal(low);
        size = low > 0 ? low * ratio * rsqrt(ratio) : high / 16;
      }
    }
    return {origin.pole, sign * size};
  }

 private:
  /// The function times the offset, the size of its terms, and two Taylor coefficients in the factor on the offset.
  struct Sums {
    R value;
    R size;
    R slope;
    R curvature;
  };

  BATCHLAS_DEVICE Sums evaluate(R origin, R offset) const {
    const R inverse = rough_reciprocal(offset);
    Sums sums{offset, abs(offset), 0, 0};
    for_quads(poles_, begin_, end_, [&](int /*index*/, WeightedPole<R> each) {
      const R near = nearness(each.pole, origin, inverse);
      const R term = each.weight * near;
      sums = {sums.value + term, sums.size + abs(term), sums.slope + term * near,
              sums.curvature + term * (near * near)};
    });
    return sums;
  }

  /// The positive root r of value + s (1 − 1 / r) + (slope − s) (r − 1) / (1 − v (r − 1)), where s is the origin's
  /// weight and v the nearness of the other pole. If there is none it is negative or NaN.
  BATCHLAS_DEVICE static R model_factor(const Sums& sums, R s) {
    constexpr R epsilon = Constants<R>::epsilon;
    const R rest = max(sums.slope - s, R(0));
    const R v = min(max((sums.curvature + s) * rough_reciprocal(rest + epsilon * s), epsilon - 1), R(1));
    const R level = sums.value + s;
    const R a = rest - v * level;
    const R b = level * (1 + v) + s * v - rest;
    const R c = s * (1 + v);
    const R square = abs(b * b + 4 * a * c);
    const R sum = abs(b) + square * rough_rsqrt(square);
    return (b > 0 ? 2 * c : sum) * rough_reciprocal(b > 0 ? sum : 2 * a);
  }

  const WeightedPole<R>* poles_;
  int begin_;
  int end_;
};

/// An eigenvector, not normalised, in terms of the entries that have the poles and the recomputed z. That of a root has
/// z / (pole − λ) throughout. A deflated one has a component of its own, and if its pole is repeated also one for the
/// earlier entries with that pole, as in a Helmert matrix.
template <class R>
struct Combination {
  R origin;
  R inverse_offset;
  R own;
  int16_t limit;  ///< Only the entries before this one follow the formula.
  int16_t self;

  BATCHLAS_DEVICE R component(int index, WeightedPole<R> entry) const {
    const R usual = entry.weight * nearness(entry.pole, origin, inverse_offset);
    return index < limit ? usual : (index == self ? own : 0);
  }
};

}  // namespace batchlas::device
