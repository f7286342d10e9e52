// Sturm counts, and other recurrences that locate the eigenvalues of a scaled tridiagonal matrix near a point.
#pragma once

#include "passes/diagonals.hh"

namespace batchlas::ops {

BATCHLAS_DEVICE int sign_bit(float x) { return static_cast<int>(gpu::bit_cast<uint32_t>(x) >> 31); }
BATCHLAS_DEVICE int sign_bit(double x) { return static_cast<int>(gpu::bit_cast<uint64_t>(x) >> 63); }

/// With `Singular` the item is bidiagonal. Its singular values, and their negatives, are the eigenvalues of the
/// tridiagonal matrix that has zeros on its diagonal and d and e in turn beside it. A point is a `V`: one `R`, or on a
/// CPU one in each SIMD lane.
template <class R, bool Singular, class V = R>
class SturmSequence {
 public:
  /// Whether to count by the recurrence of leading minors, which needs no division. Each squared off-diagonal entry is
  /// taken as at least (ε / 4)², so a `stretch` of rows stays within the range of a double, but not of a float.
  static constexpr bool holds_minors = sizeof(R) == 8;

  using Count = decltype(sign_bit(V{}));

  struct Evaluation {
    Count at_most;
    V clearance;  ///< 1 / √(Σ 1 / (λ − x)²), which no eigenvalue is nearer than. On one, it may be NaN.
  };

  BATCHLAS_DEVICE SturmSequence(const passes::Diagonals& matrix, int64_t item, int n)
      : d_(matrix.d.item<R>(item)), e_(matrix.e.item<R>(item)), n_(n) {}

  BATCHLAS_DEVICE int order() const { return Singular ? 2 * n_ : n_; }

  /// How many eigenvalues are not above x, from the pivots of x − T. It is exact for a diagonal matrix, if x is not -0.
  BATCHLAS_DEVICE Count at_most(V x) const {
    using gpu::copysign, gpu::reciprocal;
    Count above{};
    R square = 0;
    V inverse{};
    const auto eliminate = [&](R diagonal, R beside) {
      const V pivot = (x - diagonal) - square * inverse;
      above = above + sign_bit(pivot);
      inverse = reciprocal(pivot + copysign(device::negligible_square<R>(), pivot));
      square = beside * beside;
    };
    walk(eliminate, [] {});
    return order() - above;
  }

  /// The same without squares or thresholds, so that it holds over the type's whole range. It is slower.
  BATCHLAS_DEVICE Count safely_at_most(V x) const {
    Count above{};
    V term{};
    BATCHLAS_ROLLED
    for (int i = 0; i < order(); ++i) {
      const V pivot = (Singular ? x : x - d_[i]) - term;
      const R beside = Singular ? (i % 2 == 0 ? d_ : e_)[i / 2] : e_[i];
      above = above + sign_bit(pivot);
      term = beside == 0 ? V{} : beside * (beside / pivot);
    }
    return order() - above;
  }

  /// Whether a zero beside the diagonal cuts it into blocks.
  BATCHLAS_DEVICE bool is_reducible() const {
    bool cut = false;
    BATCHLAS_UNROLL_BY(4)
    for (int i = 0; i + 1 < n_; ++i) cut |= e_[i] == 0;
    return cut;
  }

  /// The same as `at_most` but for rounding, in the faster way for the type.
  BATCHLAS_DEVICE Count about_at_most(V x) const {
    if constexpr (holds_minors) {
      return minors<1>(x).at_most;
    } else {
      return at_most(x);
    }
  }

  BATCHLAS_DEVICE Evaluation evaluate(V x) const {
    using gpu::reciprocal, gpu::rsqrt;
    const Determinant<3> found = minors<3>(x);
    const V inverse = reciprocal(found.taylor[0]);
    const V slope = found.taylor[1] * inverse;
    return {found.at_most, rsqrt(slope * slope - R(2) * found.taylor[2] * inverse)};
  }

 private:
  static constexpr int stretch = 8;

  template <int Terms>
  struct Determinant {
    Count at_most;
    V taylor[Terms];  ///< The first coefficients of det(T − x) about x, times some positive number.
  };

  /// Calls `step(diagonal, beside)` for each row, and `pause()` after each `stretch` of them.
  template <class Step, class Pause>
  BATCHLAS_DEVICE void walk(const Step& step, const Pause& pause) const {
    const auto take = [&](int i) {
      if constexpr (Singular) step(0, d_[i]);
      step(Singular ? 0 : d_[i], e_[i]);
    };
    constexpr int entries = Singular ? stretch / 2 : stretch;
    int i = 0;
    BATCHLAS_ROLLED
    for (; i + entries <= n_; i += entries) {
      BATCHLAS_UNROLL
      for (int k = 0; k < entries; ++k) take(i + k);
      pause();
    }
    BATCHLAS_ROLLED
    for (; i < n_; ++i) take(i);
  }

  template <int Terms>
  BATCHLAS_DEVICE Determinant<Terms> minors(V x) const {
    static_assert(holds_minors);
    using gpu::abs, gpu::reciprocal;
    Determinant<Terms> minor{{}, {V{} + R(1)}};
    V older[Terms]{};
    R square = 0;
    const auto extend = [&](R diagonal, R beside) {
      BATCHLAS_UNROLL
      for (int k = Terms - 1; k >= 0; --k) {
        const V rest = k > 0 ? square * older[k] + minor.taylor[k - 1] : square * older[k];
        older[k] = minor.taylor[k];
        minor.taylor[k] = (diagonal - x) * older[k] - rest;
      }
      minor.at_most = minor.at_most + (sign_bit(minor.taylor[0]) ^ sign_bit(older[0]));
      square = beside * beside + 0x1p-108;
    };
    walk(extend, [&] {
      const V factor = reciprocal(abs(minor.taylor[0]) + abs(older[0]));
      BATCHLAS_UNROLL
      for (int k = 0; k < Terms; ++k) {
        older[k] = older[k] * factor;
        minor.taylor[k] = minor.taylor[k] * factor;
      }
    });
    return minor;
  }

  const R* d_;
  const R* e_;
  int n_;
};

}  // namespace batchlas::ops
