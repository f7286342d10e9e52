// The steps of the gradients of the inverse and the determinant, whose numbers may lie beyond the range of their type.
#pragma once

#include "linalg/adjoints/kernel_steps.hh"
#include "ops/lu/gesv/kernel_wide.hh"

namespace batchlas::adjoints {

/// Exponents with which xᵢⱼ = bᵢⱼ 2^(rows[i] + cols[j]), where the rows and columns of B peak near 1.
struct Equilibration {
  /// The exponent of zero and of what is not finite, which scaling leaves as they are.
  static constexpr int32_t none = -(1 << 20);

  int32_t* rows;
  int32_t* cols;

  template <class T>
  BATCHLAS_DEVICE static int32_t exponent(const AnyMatrix& a, Place at, int32_t shift) {
    const T value = passes::get<T>(a, at);
    const auto size = device::larger_part(value);
    return passes::is_finite(value) && size > 0 ? device::exponent_of(size) + shift : none;
  }

  /// Of a square item. Ends with a barrier.
  template <class T, class Group>
  BATCHLAS_DEVICE void find(Group& group, const AnyMatrix& x, int64_t item) const {
    find_peaks(group, x.rows, rows, [&](int64_t i, int64_t j) { return exponent<T>(x, {i, j, item}, 0); });
    find_peaks(group, x.rows, cols, [&](int64_t j, int64_t i) { return exponent<T>(x, {i, j, item}, -rows[i]); });
  }

 private:
  /// The largest exponent along each line. A line of zeros is scaled as the smallest other one is.
  template <class Group, class Exponent>
  BATCHLAS_DEVICE static void find_peaks(Group& group, int64_t n, int32_t* peaks, const Exponent& exponent_at) {
    int32_t least = -none;
    for (int64_t line = group.lane(); line < n; line += group.size()) {
      int32_t peak = none;
      BATCHLAS_ROLLED
      for (int64_t k = 0; k < n; ++k) peak = gpu::max(peak, exponent_at(line, k));
      peaks[line] = peak;
      if (peak != none) least = gpu::min(least, peak);
    }
    least = -group.max(-least);
    for (int64_t line = group.lane(); line < n; line += group.size()) {
      if (peaks[line] == none) peaks[line] = least == -none ? 0 : least;
    }
    group.sync();
  }
};

/// An item's exponents for −Xᴴ G Xᴴ, in a row of 2n + 2 integers. If X is large, the first product may leave the range
/// to which the second returns, and so the products are formed with X equilibrated.
struct Shifts : Equilibration {
  int32_t& peak;    ///< By which G has been lowered.
  int32_t& scaled;  ///< If it is 0, the others are not set.

  BATCHLAS_DEVICE static Shifts of(const AnyMatrix& shifts, int64_t item) {
    auto* const first = shifts.item<int32_t>(item);
    return {{first, first + shifts.cols / 2 - 1}, first[shifts.cols - 2], first[shifts.cols - 1]};
  }
};

/// Scales copies of X and G in place, in the items that need it.
struct ScaleConjugation {
  static constexpr const char* name = "scale conjugation";
  static constexpr bool real_only = false;

  AnyMatrix x;
  AnyMatrix g;
  AnyMatrix shifts;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {x.dtype, x.batch, passes::threads_for(x.rows * x.cols), 2 * x.rows * x.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace passes;
    using R = gpu::RealOf<T>;
    constexpr auto fourth_root_of_range = static_cast<R>(sizeof(R) == 4 ? 0x1p32 : 0x1p256);
    const Shifts by = Shifts::of(shifts, item);
    bool large = false;
    along_rows(group, x, [&](int64_t i, int64_t j) {
      large |= device::larger_part(get<T>(x, {i, j, item})) >= fourth_root_of_range;
    });
    large = in_any(group, large);
    if (group.lane() == 0) by.scaled = large ? 1 : 0;
    if (!large) return;

    by.find<T>(group, x, item);
    int32_t peak = Shifts::none;
    along_rows(group, g, [&](int64_t i, int64_t j) {
      peak = gpu::max(peak, Shifts::exponent<T>(g, {i, j, item}, by.rows[i] + by.cols[j]));
    });
    peak = group.max(peak);
    if (peak == Shifts::none) peak = 0;
    if (group.lane() == 0) by.peak = peak;
    along_rows(group, x, [&](int64_t i, int64_t j) {
      const Place at{i, j, item};
      put(x, at, device::shifted(get<T>(x, at), -by.rows[i] - by.cols[j]));
      put(g, at, device::shifted(get<T>(g, at), by.rows[i] + by.cols[j] - peak));
    });
  }
};

/// Gives the product its true scale.
struct UnscaleConjugation {
  static constexpr const char* name = "unscale conjugation";
  static constexpr bool real_only = false;

  AnyMatrix product;
  AnyMatrix shifts;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {product.dtype, product.batch, passes::threads_for(product.rows * product.cols / 16), 4};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const Shifts by = Shifts::of(shifts, item);
    if (by.scaled == 0) return;
    passes::along_rows(group, product, [&](int64_t i, int64_t j) {
      const Place at{i, j, item};
      passes::put(product, at, device::shifted(passes::get<T>(product, at), by.rows[j] + by.cols[i] + by.peak));
    });
  }
};

/// Turns the transposed inverse into the determinant's cotangent times the conjugate cofactors.
///
/// If the determinant and the inverse come from the same LU factors, their product is the adjugate of a matrix near A,
/// however ill-conditioned that is (Stewart, "On the adjugate matrix", 1998). An item that has no inverse, or extreme
/// pivots, is equilibrated and factorised again with complete pivoting, which needs no inverse.
struct FinishCofactors {
  static constexpr const char* name = "finish cofactors";
  static constexpr bool real_only = false;

  AnyMatrix gradient;
  AnyMatrix a;
  AnyMatrix factors;  ///< Packed. They are overwritten.
  AnyMatrix pivots;
  AnyMatrix integers;  ///< Room for 4n.
  View g;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {a.dtype, a.batch, passes::threads_for(a.rows * a.cols), 4 * a.rows * a.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    using Wide = ops::Wide<T>;
    constexpr auto extreme = static_cast<R>(sizeof(R) == 4 ? 0x1p40 : 0x1p300);
    const T rate = read<T>(g, {0, 0, item});
    Wide det = Wide::of(gpu::make<T>(1));
    bool hard = false;
    for (int k = 0; k < static_cast<int>(a.rows); ++k) {
      const T pivot = passes::get<T>(factors, {k, k, item});
      hard |= !(device::size1(pivot) > 1 / extreme && device::size1(pivot) < extreme);
      det = det.times(Wide::of(*gpu::address<int32_t>(pivots, {k, 0, item}) == k + 1 ? pivot : -pivot));
    }
    const Wide factor = det.times(Wide::of(gpu::conj(rate)));
    const bool in_range = factor.exponent > 2 - Wide::bias && factor.exponent < Wide::bias - 2;
    const T multiplier = in_range ? factor.rounded() : factor.mantissa;
    const int shift = in_range || factor.is_zero() ? 0 : factor.exponent;
    passes::along_rows(group, gradient, [&](int64_t i, int64_t j) {
      const T inverse = passes::get<T>(gradient, {i, j, item});
      hard |= !passes::is_finite(inverse);
      passes::put(gradient, {i, j, item}, device::shifted(gpu::conj(multiplier * inverse), shift));
    });
    if (passes::in_any(group, hard)) without_inverse(group, item, rate);
  }

 private:
  template <class T, class Group>
  BATCHLAS_DEVICE void without_inverse(Group& group, int64_t item, T rate) const {
    using namespace passes;
    using R = gpu::RealOf<T>;
    using Wide = ops::Wide<T>;
    const auto n = static_cast<int>(a.rows);
    const auto fill = [&](R value) {
      along_rows(group, gradient, [&](int64_t i, int64_t j) { put(gradient, {i, j, item}, gpu::make<T>(value)); });
    };
    if (!is_nonzero(rate)) return fill(0);
    if (any_entry(group, a, [&](int64_t i, int64_t j) { return !is_finite(get<T>(a, {i, j, item})); }))
      return fill(gpu::Constants<R>::nan);

    const Equilibration by{integers.item<int32_t>(item), integers.item<int32_t>(item) + n};
    int32_t* const row_at = by.cols + n;
    int32_t* const col_at = row_at + n;
    const Packed<T> b{factors.item<T>(item), n};
    by.find<T>(group, a, item);
    along_rows(group, a, [&](int64_t j, int64_t i) {
      b(i, j) = device::shifted(get<T>(a, {i, j, item}), -by.rows[i] - by.cols[j]);
    });
    for (int k = group.lane(); k < n; k += group.size()) row_at[k] = col_at[k] = k;
    group.sync();

    // With B = L D U, the adjugate is U⁻¹ adj(D) L⁻¹, and adj(D) is the product of all but the last pivot times ratios.
    Wide product = Wide::of(gpu::conj(rate));
    BATCHLAS_ROLLED
    for (int k = 0; k < n - 1; ++k) {
      const T pivot = eliminate(group, b, n, k, row_at, col_at);
      if (!is_nonzero(pivot)) return fill(0);
      product = product.times(Wide::of(pivot));
    }
    int exponent = product.exponent;
    for (int k = 0; k < n; ++k) exponent += by.rows[k] + by.cols[k];
    BATCHLAS_ROLLED
    for (int j = group.lane(); j < n; j += group.size()) {
      const auto place = [&](int i) { return Place{row_at[j], col_at[i], item}; };
      const auto less_known = [&](T rest, int i, int first, int end) {
        BATCHLAS_ROLLED
        for (int k = first; k < end; ++k) rest = gpu::subtract_product(rest, b(i, k), get<T>(gradient, place(k)));
        return rest;
      };
      for (int i = 0; i < n; ++i) put(gradient, place(i), less_known(gpu::make<T>(i == j ? 1 : 0), i, j, i));
      for (int i = n - 2; i >= 0; --i) {
        const T weighted = get<T>(gradient, place(i)) * b(n - 1, n - 1);
        put(gradient, place(i), device::Divisor<T>(b(i, i)).divide(less_known(weighted, i, i + 1, n)));
      }
      for (int i = 0; i < n; ++i) {
        const T entry = gpu::conj(product.mantissa * get<T>(gradient, place(i)));
        put(gradient, place(i), device::shifted(entry, exponent - by.rows[row_at[j]] - by.cols[col_at[i]]));
      }
    }
  }

  /// Step `k` of an LU factorisation with complete pivoting. Returns the pivot, with the sign of its exchanges.
  template <class T, class Group>
  BATCHLAS_DEVICE static T eliminate(Group& group, passes::Packed<T> b, int n, int k, int32_t* row_at,
                                     int32_t* col_at) {
    const AnyMatrix rest = AnyMatrix::packed(nullptr, DType::None, n - k, n - k, 1);
    gpu::RealOf<T> peak = 0;
    int64_t place = 0;
    passes::along_rows(group, rest, [&](int64_t j, int64_t i) {
      const auto size = device::size1(b(k + i, k + j));
      if (size > peak) place = j * n + i;
      peak = gpu::max(size, peak);
    });
    const auto largest = group.max(peak);
    if (largest == 0) return T{};
    place = group.max(peak == largest ? place : int64_t{0});
    const int row = k + static_cast<int>(place % n);
    const int col = k + static_cast<int>(place / n);
    const auto exchange = [](auto& x, auto& y) {
      const auto held = x;
      x = y;
      y = held;
    };
    for (int j = group.lane(); j < n; j += group.size()) exchange(b(k, j), b(row, j));
    group.sync();
    for (int i = group.lane(); i < n; i += group.size()) exchange(b(i, k), b(i, col));
    if (group.lane() == 0) {
      exchange(row_at[k], row_at[row]);
      exchange(col_at[k], col_at[col]);
    }
    group.sync();
    const T pivot = b(k, k);
    for (int i = k + 1 + group.lane(); i < n; i += group.size()) b(i, k) = device::Divisor<T>(pivot).divide(b(i, k));
    group.sync();
    passes::along_rows(group, rest.block(1, 1, n - k - 1, n - k - 1), [&](int64_t j, int64_t i) {
      T& entry = b(k + 1 + i, k + 1 + j);
      entry = gpu::subtract_product(entry, b(k + 1 + i, k), b(k, k + 1 + j));
    });
    group.sync();
    return (row == k) == (col == k) ? pivot : -pivot;
  }
};

}  // namespace batchlas::adjoints
