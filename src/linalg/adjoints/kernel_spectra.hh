// The steps of the gradients that go through eigenvectors or singular vectors. Values are sorted rows.
#pragma once

#include "linalg/adjoints/kernel_steps.hh"
#include "passes/degeneracy.hh"

namespace batchlas::adjoints {

using passes::RealRow;

/// The cotangent of a matrix in the bases of its vectors, from those of the vectors. Tied vectors are left out.
struct CoupleVectors {
  static constexpr const char* name = "couple vectors";

  View out;
  View values;
  View tied;
  View zero;   ///< Given for singular vectors, and not for eigenvectors.
  View left;   ///< Uᴴ times the cotangent of U. For singular vectors, one of the two need not be given.
  View right;  ///< The same for V.

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    if (!zero.given()) return read<T>(left, at) * over_gap<gpu::RealOf<T>>(at);
    return half<T>(at, 1) + gpu::conj(half<T>({at.col, at.row, at.item}, -1));
  }

 private:
  template <class R>
  BATCHLAS_DEVICE R over_gap(Place at) const {
    const RealRow<R> w(values, at.item);
    return at.row == at.col || RealRow<R>(tied, at.item)[at.col] != 0 ? 0 : 1 / (w[at.col] - w[at.row]);
  }

  /// What goes to the left vectors for a `sign` of 1, and to the right ones for −1.
  template <class T>
  BATCHLAS_DEVICE T half(Place at, gpu::RealOf<T> sign) const {
    using R = gpu::RealOf<T>;
    const RealRow<R> s(values, at.item);
    const T of_left = left.given() ? read<T>(left, at) : T{};
    const T of_right = right.given() ? read<T>(right, at) : T{};
    const bool diagonal = at.row == at.col;
    const bool idle = RealRow<R>(tied, at.item)[at.col] != 0 || (diagonal && RealRow<R>(zero, at.item)[at.col] != 0);
    T apart = of_left - of_right;
    if (diagonal) apart = (apart - gpu::conj(apart)) * R{0.5};
    return ((of_left + of_right) * over_gap<R>(at) + apart * (idle ? 0 : sign / (s[at.col] + s[at.row]))) * R{0.5};
  }
};

/// Makes `g` the cotangent of complex vectors that are free to turn. Ours keep their largest component real, and so
/// turn against it. The imaginary parts of `turns` are the rates at which the loss grows with each vector's phase.
struct FreePhases {
  static constexpr const char* name = "free phases";

  View g;
  View vectors;
  View turns;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(g, g.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    if constexpr (gpu::is_complex_v<T>) {
      Place peak{0, at.row, at.item};
      auto largest = read<T>(vectors, peak).re;
      BATCHLAS_UNROLL_BY(4)
      for (int64_t i = 1; i < vectors.rows; ++i) {
        const auto part = read<T>(vectors, {i, at.row, at.item}).re;
        if (part > largest) peak.row = i;
        largest = gpu::max(part, largest);
      }
      write(g, peak, read<T>(g, peak) - T{0, read<T>(turns, {0, at.row, at.item}).im / largest});
    }
  }
};

/// A row that marks the complex vectors on whose phase the loss depends by more than rounding errors.
struct FindTurns {
  static constexpr const char* name = "find turns";

  View out;
  View vectors;
  View g;
  View zero;  ///< Only the vectors that it marks are looked at.

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    R turn = 0;
    R size = 0;
    const int64_t rows = passes::get<R>(zero, at) != 0 ? g.rows : 0;
    for (at.row = 0; at.row < rows; ++at.row) {
      turn += gpu::imag(gpu::conj(read<T>(vectors, at)) * read<T>(g, at));
      size += device::modulus(read<T>(g, at));
    }
    return gpu::make<T>(gpu::abs(turn) > passes::tie_errors * gpu::Constants<R>::epsilon * size ? 1 : 0);
  }
};

/// A function of `weigh`.
struct SpectralFunction {
  double power;
  char letter;
};

/// `inner` times (f(wᵢ) − f(wⱼ)) / (wᵢ − wⱼ), without cancellation where the two values are close or equal.
struct WeighByDifferences {
  static constexpr const char* name = "weigh by differences";

  View out;
  View inner;
  View values;
  View zero;    ///< If given, the values that count as zero.
  View result;  ///< An item that failed in the function alone has a spectrum, and must still have no derivative.
  SpectralFunction f;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    // The slope at zero is 0 for a power above 1. For a smaller one there is none, and any value serves.
    const auto value = [&](int64_t k) -> double {
      if (zero.given() && RealRow<R>(zero, at.item)[k] != 0) return f.power > 1 ? 0 : 1;
      return RealRow<R>(values, at.item)[k];
    };
    const R corner = gpu::real(read<T>(result, {0, 0, at.item}));
    return read<T>(inner, at) * (is_nan(corner) ? corner : static_cast<R>(difference(value(at.row), value(at.col))));
  }

 private:
  /// (eˣ − 1) / x and log(1 + x) / x, by quotients in which the rounding of the sum cancels.
  BATCHLAS_DEVICE static double mean_exp(double x) {
    const double grown = gpu::exp(x);
    return grown == 1 ? 1 : (grown - 1) / (gpu::abs(x) > 0.5 ? x : gpu::log(grown));
  }
  BATCHLAS_DEVICE static double mean_log(double x) {
    const double grown = 1 + x;
    return grown == 1 ? 1 : gpu::log(grown) / (grown - 1);
  }

  BATCHLAS_DEVICE double difference(double x, double y) const {
    const bool first = f.letter == 'E' ? x >= y : gpu::abs(x) >= gpu::abs(y);
    const double large = first ? x : y;
    const double small = first ? y : x;
    const double gap = small - large;
    if (f.letter == 'E') return gpu::exp(large) * mean_exp(gap);
    const double step = large == 0 ? 0 : gap / large;
    const bool close = gpu::abs(step) <= 0.5;
    if (f.letter == 'L') return close ? mean_log(step) / large : (gpu::log(small) - gpu::log(large)) / gap;
    if (f.power == 0) return 0 * gap;
    if (f.power == 0.5) return 1 / (device::root_of(small) + device::root_of(large));
    if (!close) return (gpu::pow(small, f.power) - gpu::pow(large, f.power)) / gap;
    const double slope = f.power * mean_log(step);
    return slope * mean_exp(slope * step) * gpu::pow(large, f.power - 1);
  }
};

struct Cutoff {
  bool zero;  ///< These two describe the ratio, unless each item has its own.
  bool below_one;
  int32_t count;  ///< Of the singular values.
  bool denoise;
};

/// A row of two marks for a truncated SVD: whether an item has lost values, and whether the least change would bring
/// one back, as its cut-off is zero.
struct JudgeCut {
  static constexpr const char* name = "judge cut";

  View out;
  View rank;
  View cutoffs;
  View result;  ///< If given, an item whose result is NaN has failed, and its rank means nothing.
  Cutoff cutoff;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    const Place first{0, 0, at.item};
    const int32_t kept = *rank.item<int32_t>(at.item);
    // The real part of its first entry, whatever its type.
    const R corner =
        result.given() ? *gpu::address<R>(result, {0, 0, at.item * (is_complex(result.dtype) ? 2 : 1)}) : 0;
    const bool zero = cutoffs.given() ? passes::get<R>(cutoffs, first) == 0 : cutoff.zero;
    const bool below_one = cutoffs.given() ? passes::get<R>(cutoffs, first) < 1 : cutoff.below_one;
    const bool jumps = (kept == 0 && below_one) || (!cutoff.denoise && zero);
    return gpu::make<T>(!is_nan(corner) && kept < cutoff.count && (at.col == 0 || jumps) ? 1 : 0);
  }
};

/// The reciprocals of the singular values that are kept, and 0 for the others.
struct InvertKept {
  static constexpr const char* name = "invert kept";

  View out;
  View values;
  View rank;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    return gpu::make<T>(at.col < *rank.item<int32_t>(at.item) ? 1 / passes::get<gpu::RealOf<T>>(values, at) : 0);
  }
};

/// The active size of each item: `size` if the mask marks it, and else 0.
struct SizeMarked {
  static constexpr const char* name = "size marked";

  AnyMatrix mask;
  int32_t* sizes;
  int32_t size;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(mask); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    sizes[at.item] = passes::get<gpu::RealOf<T>>(mask, at) != 0 ? size : 0;
  }
};

/// The cotangent of a matrix in the bases of its singular vectors, from that of the adjoint of its pseudoinverse.
struct CoupleAcrossCut {
  static constexpr const char* name = "couple across cut";

  View out;
  View inner;
  View values;
  View reciprocals;  ///< From `InvertKept`.

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    const RealRow<R> s(values, at.item);
    const R first = RealRow<R>(reciprocals, at.item)[at.row];
    const R second = RealRow<R>(reciprocals, at.item)[at.col];
    const T mirrored = gpu::conj(read<T>(inner, {at.col, at.row, at.item}));
    if ((first == 0) == (second == 0)) return -(mirrored * first) * second;
    const T own = read<T>(inner, at);
    const R gap = gpu::abs(s[at.row] - s[at.col]);
    const R sum = s[at.row] + s[at.col];
    return (device::quotient(own + mirrored, gap) + device::quotient(own - mirrored, sum)) * ((first + second) / 2);
  }
};

}  // namespace batchlas::adjoints
