// One root of the secular equation 1 + Σ wₖ / (pₖ − x) = 0, for threads that must all finish in a few steps.
#pragma once

#include "batchlas/gpu/rough.hh"

namespace batchlas::ops {

/// The root is `origin` + `offset`, where `origin` is the nearer of the two poles around it. Each step keeps that
/// pole's term as it is, and replaces all the others by one term with the same value and two derivatives. So it
/// converges cubically, however small the weight of the origin is.
template <class R>
class SecularRoot {
 public:
  /// With ρ = `offset` / (p − x), which is at most 1 in size: the sums of w ρ, w |ρ|, w ρ² and w ρ³.
  struct Moments {
    R first;
    R size;
    R second;
    R third;

    BATCHLAS_DEVICE Moments operator+(const Moments& other) const {
      return {first + other.first, size + other.size, second + other.second, third + other.third};
    }
  };

  /// Bisection takes over well before this, and closes any bracket in the steps that are left.
  static constexpr int step_limit = 100;

  R origin;
  R offset;

  /// `gap` leads from `pole` to the next one, and is 0 if there is none. `total` is the sum of all weights.
  BATCHLAS_DEVICE SecularRoot(R pole, R weight, R gap, R total)
      : origin(pole),
        offset(gap > 0 ? R(0.5) * gap : total),
        weight_(weight),
        high_(offset),
        least_per_weight_(R(0.5) * (gap > 0 ? gap * gpu::rough_reciprocal(gap + 2 * total) : 1)) {}

  BATCHLAS_DEVICE void see(Moments& sums, R pole, R weight) const {
    const R ratio = offset * gpu::rough_reciprocal((pole - origin) - offset);
    const R term = weight * ratio;
    const R slope = term * ratio;
    sums = {sums.first + term, sums.size + gpu::abs(term), sums.second + slope, sums.third + slope * ratio};
  }

  /// Whether the first sums show that the next pole is the nearer one.
  BATCHLAS_DEVICE bool is_beyond(const Moments& sums) const { return offset + sums.first < 0; }

  BATCHLAS_DEVICE void move_origin(Moments& sums, R pole, R weight) {
    origin = pole;
    offset = -offset;
    weight_ = weight;
    sums.first = -sums.first;
    sums.third = -sums.third;
  }

  /// Returns whether it needs another step.
  BATCHLAS_DEVICE bool step(const Moments& sums, int number) {
    using gpu::abs, gpu::max, gpu::min;
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const R residual = offset + sums.first;
    const R rest = residual + weight_;
    const R slope = max(sums.second - weight_, epsilon * weight_);
    const R bend = max(R(-1), min(R(1), (sums.third + weight_) * gpu::rough_reciprocal(slope)));

    // The new offset is m times the old one, where a m² + b m = c. Near the root, m − 1 has the smaller error.
    const R a = slope - rest * bend;
    const R c = weight_ * (1 + bend);
    const R b = rest * (1 + bend) - slope + weight_ * bend;
    const R square = max(b * b + 4 * a * c, gpu::Constants<R>::smallest);
    const R radical = square * gpu::rsqrt(square);
    const R shifted_b = b + 2 * a;
    const bool near = shifted_b > 0 && 4 * residual < shifted_b + radical;
    const R above = near ? -2 * residual : (b > 0 ? 2 * c : radical - b);
    const R below = near ? shifted_b + radical : (b > 0 ? b + radical : 2 * a);
    const R quotient = above * gpu::rough_reciprocal(below);
    const R next = near ? offset + offset * quotient : offset * quotient;
    if (near && abs(quotient) <= R(sizeof(R) == 4 ? 0x1p-8 : 0x1p-18)) {
      offset = next;
      return false;
    }

    const R size = abs(offset);
    (residual > 0 ? high_ : low_) = size;
    const R low = max(low_, least_per_weight_ * weight_);
    if (abs(residual) <= 4 * epsilon * (size + sums.size) || high_ <= low * (1 + 4 * epsilon)) return false;
    const R wanted = offset > 0 ? next : -next;
    const bool inside = wanted > low && wanted < high_ && number < 24;
    offset = inside ? next : gpu::copysign(low * gpu::rsqrt(low) * high_ * gpu::rsqrt(high_), offset);
    return true;
  }

 private:
  R weight_;  ///< Of the origin.
  R low_ = 0;
  R high_;  ///< With `low_`, it brackets the size of the offset.
  R least_per_weight_;
};

}  // namespace batchlas::ops
