// The exponential by scaling and squaring, for a GPU thread, a team, a block, a SIMD pack or a CPU thread.
//
// Taylor's polynomials of degree 8, 12 and 18 take three, four and five products and no solve (Sastre, 2018; Bader,
// Blanes and Casas, 2019). The degree and the scaling come from the norms of the powers, not from that of A (Al-Mohy
// and Higham, 2009). A diagonal entry near 1 is held as its distance from 1, so a squaring that the entry did not need
// costs it no digits.
#pragma once

#include "device/largest.hh"

namespace batchlas::device {

/// The weights of A, A², A³ and A⁶.
template <class R>
struct PowerSum {
  R first{};
  R second{};
  R third{};
  R sixth{};
};

/// exp(A) − I ≈ rest + (constant I + outer + P) P, where P = inner + left right.
template <class R>
struct TaylorForm {
  PowerSum<R> left;
  PowerSum<R> right;
  PowerSum<R> inner;
  PowerSum<R> outer;
  PowerSum<R> rest;
  R constant;
};

/// What the norms of an item's powers decide. `R` is a real number, or a pack of them with the type `Element`.
template <class R, class Element>
class Scaling {
 public:
  /// In single precision, degree 18 would reach only twice as far as 12, and would cancel more.
  static constexpr bool has_sixth = sizeof(Element) == 8;

  R factor{1};    ///< The power of two that A is multiplied by before its powers are formed.
  R squarings{};  ///< A count.

  /// `largest` is the largest part of any entry, or infinity if one is not finite. That makes the factor NaN, and then
  /// no norm asks for further work. `group.any` tells whether a condition holds for any of its items.
  template <class Group>
  BATCHLAS_DEVICE Scaling(Group& group, R largest, Element order) {
    const auto finite = largest < R(Constants<Element>::infinity);
    // The square of the highest power's norm must not overflow.
    const R limit(Element(has_sixth ? 0x1p80 : 0x1p20) / order);
    factor = select(finite, factor, R(Constants<Element>::nan));
    BATCHLAS_ROLLED
    while (group.any(largest * factor > limit)) {
      const auto large = largest * factor > limit;
      squarings = squarings + select(large, R(4), R(0));
      factor = select(large, factor * R(0.0625), factor);
    }
  }

  /// The arguments here and below are the squares of the Frobenius norms of A², A³ and A⁶. That of a power which the
  /// item does not need may be anything.
  BATCHLAS_DEVICE static auto needs_third(R second) { return second > R(power(reach8, 4)); }
  BATCHLAS_DEVICE static auto needs_sixth(R second, R third) {
    return needs_third(second) & (R(has_sixth ? 1 : 0) > R(0)) & beyond(reach12, second, third);
  }

  /// Adds to the squarings, and gives the polynomial with the further scaling in its weights.
  template <class Group>
  BATCHLAS_DEVICE TaylorForm<R> polynomial(Group& group, R second, R third, R sixth) {
    const auto twelve = needs_third(second);
    const auto eighteen = needs_sixth(second, third);
    const auto too_large = [&] {
      if constexpr (has_sixth) return eighteen & ((sixth > R(power(reach18, 12))) | beyond(2 * reach18, second, third));
      return twelve & beyond(reach12, second, third);
    };
    R scale(1);
    BATCHLAS_ROLLED
    while (group.any(too_large())) {
      const auto halves = too_large();
      squarings = squarings + select(halves, R(1), R(0));
      scale = select(halves, scale * R(0.5), scale);
      second = second * R(0x1p-4);
      third = third * R(0x1p-6);
      sixth = sixth * R(0x1p-12);
    }
    const R square = scale * scale;
    const R cube = square * scale;
    const auto pick = [&](double for8, double for12, double for18) {
      const R low = select(twelve, R(for12), R(for8));
      return has_sixth ? select(eighteen, R(for18), low) : low;
    };
    const auto scaled = [&](R one, R two, R three, double six) {
      return PowerSum<R>{one * scale, two * square, three * cube, pick(0, 0, six) * (cube * cube)};
    };
    return {.left = scaled(pick(0.019920476822239894, 0.0021931723165325634, 0.0016998410509078932),
                           pick(0.004980119205559973, 0.0002741465395665704, 0.00013598728407263148),
                           pick(0, 4.569108992776174e-05, 1.5109698230292385e-05), 0),
            .right = scaled(R(0), pick(1, 0, 5.451923076923077), pick(0, 1, 1), 0.0008271298593879239),
            .inner = scaled(pick(0, 0, -0.06764045190713819),
                            pick(0.12255211501120747, 0.038063431169682894, 0.06759613017704597),
                            pick(0, 0.017732587452050738, 0.029555257042931552), -1.391802575160607e-05),
            .outer = scaled(pick(0.8765009801785554, 1.3093238729699403, 1.680158138789062),
                            pick(-0.04589946180001601, 0.1574459893713522, 0.05717798464788655),
                            pick(0, -0.0014710039978467423, -0.0069821012248805206), 3.3497501708607054e-05),
            .rest = scaled(pick(1, 1, 0.24591022090110864),
                           pick(0.13549236135285064, 0.3089652732634183, 1.3626670832081904),
                           pick(0, 0.02783207597700284, 0.4989210256916943), -0.0006409274300585366),
            .constant = pick(2.9743072048476265, 5.018851975928506, -11.148502971774368)};
  }

  /// A weighted sum of the entries of the four powers, without the first `From` of them and those from `To` on.
  template <int From = 0, int To = 4, class T>
  BATCHLAS_DEVICE static T weighted(const PowerSum<R>& weights, T first, T second, T third, T sixth) {
    T sum{};
    if constexpr (From == 0) sum = sum + first * weights.first;
    sum = sum + second * weights.second;
    sum = sum + third * weights.third;
    if constexpr (has_sixth && To == 4) sum = sum + sixth * weights.sixth;
    return sum;
  }

 private:
  /// The norms up to which each degree has a backward error of one rounding.
  static constexpr double reach8 = has_sixth ? 0.0499 : 0.58;
  static constexpr double reach12 = has_sixth ? 0.299 : 1.46;
  static constexpr double reach18 = 1.09;

  BATCHLAS_INLINE static constexpr double power(double x, int exponent) {
    double result = 1;
    for (int k = 0; k < exponent; ++k) result *= x;
    return result;
  }

  /// The first term that is left out is A times a power of the highest one. The lower powers come into the later terms
  /// alone, so each may be twice as large, by its root, as the next.
  BATCHLAS_DEVICE static auto beyond(double reach, R second, R third) {
    return (third > R(power(reach, 6))) | (second > R(power(2 * reach, 4)));
  }
};

/// An entry of the diagonal is `one` + `rest`. It takes the 1 in once it is nearer to 0 than that.
template <class T>
BATCHLAS_DEVICE void settle_diagonal(T& rest, RealOf<T>& one) {
  using R = RealOf<T>;
  const R taken = select(real(rest) < R(-0.5), one, R(0));
  rest = rest + make<T>(taken);
  one = one - taken;
}

/// One place of each of the five matrices.
template <class T>
struct ExponentialEntry {
  T& sum;
  T& first;
  T& second;
  T& left;
  T& right;
  RealOf<T> ones;  ///< The sum of the `one` of its row and that of its column.
};

/// Replaces the matrix `sum` of a work area by its exponential, and returns `info`. The work area offers:
///
/// - `multiply(wanted, prepare)`, which calls `prepare(entry)` for each place and then, if it is wanted, subtracts the
///   product of `left` and `right` from `sum`;
/// - `each(visit)` for the entries of `sum`, and `each_diagonal(visit)` for those of its diagonal with their `one`;
/// - `largest()` and `squares()` of `sum`, over the whole item;
/// - `any(condition)`, over the items that must take the same path. No item's bits depend on the others.
template <class T, class Element, class Work>
BATCHLAS_DEVICE RealOf<T> exponentiate(Work& work, int64_t order) {
  using R = RealOf<T>;
  using Entry = ExponentialEntry<T>;
  using Plan = Scaling<R, Element>;
  Plan plan(work, work.largest(), static_cast<Element>(order));
  const R factor = plan.factor;

  work.multiply(true, [=](Entry at) {
    at.first = at.right = at.sum * factor;
    at.left = -at.first;
    at.sum = T{};
  });
  const R second = work.squares();
  work.multiply(work.any(Plan::needs_third(second)), [](Entry at) {
    at.left = -at.first;
    at.second = at.right = at.sum;
    at.sum = T{};
  });
  const R third = work.squares();
  R sixth{};
  if constexpr (Plan::has_sixth) {
    work.multiply(work.any(Plan::needs_sixth(second, third)), [](Entry at) {
      at.left = -at.sum;
      at.right = at.sum;
      at.sum = T{};
    });
    sixth = work.squares();
  }

  const TaylorForm<R> form = plan.polynomial(work, second, third, sixth);
  work.multiply(true, [=](Entry at) {
    const T a = at.first;
    const T a2 = at.second;
    const T a3 = Plan::has_sixth ? -at.left : at.sum;
    const T a6 = at.sum;
    at.left = -Plan::template weighted<0, 3>(form.left, a, a2, a3, a6);
    at.right = Plan::template weighted<1>(form.right, a, a2, a3, a6);
    at.sum = Plan::weighted(form.inner, a, a2, a3, a6);
    at.first = Plan::weighted(form.outer, a, a2, a3, a6);
    at.second = Plan::weighted(form.rest, a, a2, a3, a6);
  });
  work.multiply(true, [constant = form.constant](Entry at) {
    at.left = -at.sum - at.first;
    at.right = at.sum;
    at.sum = at.second + at.sum * constant;
  });

  // With D for the ones, (D + Y)² = D + (D Y + Y D + Y²).
  work.each_diagonal([](T& /*rest*/, R& one) { one = R(1); });
  BATCHLAS_ROLLED
  for (int done = 0; work.any(plan.squarings > R(done)); ++done) {
    work.each_diagonal([](T& rest, R& one) { settle_diagonal(rest, one); });
    work.multiply(true, [squares = plan.squarings > R(done)](Entry at) {
      at.left = choose(squares, -at.sum, T{});
      at.right = at.sum;
      at.sum = at.sum * select(squares, at.ones, R(1));
    });
  }
  work.each_diagonal([](T& rest, R& one) { rest = rest + make<T>(one); });

  const auto finite = work.largest() < R(Constants<Element>::infinity);
  // Adding 0 also clears the sign of a zero, which may have come from a power that only a neighbour needed.
  const R nan_or_zero = select(finite, R(0), R(Constants<Element>::nan));
  work.each([=](T& entry) { entry = entry + make<T>(nan_or_zero, nan_or_zero); });
  return select(finite, R(0), select(factor > R(0), R(-2), R(-1)));
}

}  // namespace batchlas::device
