// The passes for the orders of a norm that the op does not have.
#pragma once

#include "batchlas/gpu/elementary.hh"
#include "device/exponent.hh"
#include "device/norms.hh"
#include "device/sum.hh"
#include "passes/pass.hh"
#include "select/kernel.hh"

namespace batchlas::linalg {

template <class R>
BATCHLAS_DEVICE bool is_nan(R value) {
  return !(value <= gpu::Constants<R>::infinity);
}

/// The sum of the moduli down each column.
struct SumColumns {
  static constexpr const char* name = "sum columns";

  AnyMatrix a;
  AnyMatrix sums;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(a, a.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    device::Sum<gpu::RealOf<T>> sum;
    const int64_t rows = at.row < a.cols_of(at.item) ? a.rows_of(at.item) : 0;
    for (int64_t row = 0; row < rows; ++row) sum.add(device::modulus(passes::get<T>(a, {row, at.row, at.item})));
    passes::put(sums, at, passes::is_finite(sum.rounded) ? sum.total() : sum.rounded);
  }
};

/// The norms, in any power, of interleaved parts of each column. The norm of those is the column's, but for the power
/// 0, which counts the entries that are not zero. Neighbouring threads take neighbouring columns, and then parts.
struct MeasureParts {
  static constexpr const char* name = "measure parts";
  static constexpr int64_t terms = 32;

  AnyMatrix x;
  AnyMatrix norms;  ///< A row for each part.
  double power;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(x, norms.rows * norms.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t part = norms.cols == 1 ? at.row : at.row / norms.cols;
    measure<T>({part, at.row - part * norms.cols, at.item});
  }

  template <class T>
  BATCHLAS_DEVICE void measure(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const int64_t rows = x.rows_of(at.item);
    const auto each_size = [&](const auto& visit) {
      BATCHLAS_UNROLL_BY(4)
      for (int64_t row = at.row; row < rows; row += norms.rows)
        visit(device::modulus(passes::get<T>(x, {row, at.col, at.item})));
    };
    R result = power < 0 ? gpu::Constants<R>::infinity : 0;
    if (power == 2) {
      device::SquareSum<R> squares;
      each_size([&](R size) { squares.see(size); });
      result = squares.root();
    } else if (power == 0 || power == 1) {
      each_size([&](R size) { result += power == 1 || size == 0 ? size : 1; });
    } else {
      // The entry that weighs most is the unit, so that no power leaves the range.
      each_size([&](R size) { result = is_nan(size) || (power < 0 ? size < result : size > result) ? size : result; });
      if (result > 0 && passes::is_finite(result) && passes::is_finite(power)) {
        double sum = 0;
        each_size([&](R size) { sum += size == result ? 1 : gpu::pow(static_cast<double>(size) / result, power); });
        result = static_cast<R>(result * gpu::pow(sum, 1 / power));
      }
    }
    passes::put(norms, at, result);
  }
};

/// The same on a CPU, for real items whose rows lie along memory, and the powers 1, 2 and infinity.
template <simd::Isa>
void measure_across(const MeasureParts& pass);

/// The gradient of the norm of each column in a finite power. It is NaN at a kink, and zero if the cotangent is.
struct SlopeOfNorm {
  static constexpr const char* name = "slope of norm";

  AnyMatrix x;
  AnyMatrix norms;  ///< A row, as are their cotangents.
  AnyMatrix rates;
  AnyMatrix gradient;
  double power;

  /// Neighbouring threads take neighbouring rows, or columns if those are shorter than a strip.
  BATCHLAS_INLINE bool goes_across() const { return x.rows <= passes::strip; }
  BATCHLAS_INLINE AnyMatrix extent() const { return goes_across() ? gradient.transposed() : gradient; }

  template <class T, class R>
  BATCHLAS_DEVICE T slope(T entry, R norm, R rate) const {
    constexpr R nan = gpu::Constants<R>::nan;
    T found = device::quotient(entry, norm + 0 * norm);
    if (power != 2) {
      const R size = device::modulus(entry);
      const R weight = power == 1 || power == 0 ? static_cast<R>(power)
                                                : static_cast<R>(gpu::pow(static_cast<double>(size) / norm, power - 1));
      found = size == 0 ? found * (power > 1 ? 0 : nan) : device::quotient(entry, size) * (weight + 0 * norm);
    }
    return rate == 0 ? T{} : found * rate;
  }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place line) const {
    using R = gpu::RealOf<T>;
    const bool across = goes_across();
    const auto count = static_cast<int>(gpu::min<int64_t>((across ? x.rows : x.cols) - line.col, passes::strip));
    const auto place = [&](int k) {
      return across ? passes::Place{line.col + k, line.row, line.item}
                    : passes::Place{line.row, line.col + k, line.item};
    };
    T entries[passes::strip];
    BATCHLAS_UNROLL
    for (int k = 0; k < passes::strip; ++k) entries[k] = k < count ? passes::get<T>(x, place(k)) : T{};
    BATCHLAS_UNROLL
    for (int k = 0; k < passes::strip; ++k) {
      if (k >= count) continue;
      const passes::Place own{0, place(k).col, line.item};
      passes::put(gradient, place(k), slope(entries[k], passes::get<R>(norms, own), passes::get<R>(rates, own)));
    }
  }
};

/// The same on a CPU, for real items and the power 2.
template <simd::Isa>
void slope_of_length(const SlopeOfNorm& pass);

/// Makes one number of each item's vector. NaN in it gives NaN.
struct Summarise {
  static constexpr const char* name = "summarise";
  enum class Kind : uint8_t { Sum, Least, LastOverFirst };

  AnyMatrix shape;  ///< An item has a value for each row or column of this, whichever are fewer.
  AnyMatrix values;
  AnyMatrix results;
  Kind kind;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(values); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    R sum = 0;
    R least = gpu::Constants<R>::infinity;
    const int64_t count = gpu::min(shape.rows_of(at.item), shape.cols_of(at.item));
    for (int64_t k = count - 1; k >= 0; --k) {
      const R value = passes::get<R>(values, {k, 0, at.item});
      sum += value;
      least = value < least || is_nan(value) ? value : least;
    }
    if (kind == Kind::LastOverFirst && count > 0) least /= passes::get<R>(values, at);
    passes::put(results, at, kind == Kind::Sum ? sum : least);
  }
};

/// A condition number from its two factors. As in NumPy, it is NaN only for an item that holds NaN.
struct ConcludeCondition {
  static constexpr const char* name = "conclude condition";

  AnyMatrix largest;  ///< The `Max` norms of the items.
  AnyMatrix factors;  ///< If not given, 1.
  AnyMatrix results;  ///< Has the other factor.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(results); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const R product = passes::get<R>(results, at) * (factors.given() ? passes::get<R>(factors, at) : R(1));
    const R size = passes::get<R>(largest, at);
    passes::put(results, at, is_nan(product) && !is_nan(size) ? gpu::Constants<R>::infinity : product);
  }
};

}  // namespace batchlas::linalg
