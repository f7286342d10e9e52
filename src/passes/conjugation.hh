// The passes around the two products of −Xᴴ G Xᴴ, the cotangent of the matrix whose inverse is X.
//
// If X is large, the first product may leave the range to which the second returns. Such an item is written as
// xᵢⱼ = bᵢⱼ 2^(rᵢ + cⱼ), where the rows and columns of B peak near 1, and the products are formed with B.
#pragma once

#include "device/exponent.hh"
#include "passes/item_pass.hh"

namespace batchlas::passes {

/// Copies X and −G.
struct StageConjugation {
  AnyMatrix x;
  AnyMatrix g;
  AnyMatrix staged_x;
  AnyMatrix staged_g;

  BATCHLAS_INLINE AnyMatrix extent() const { return staged_x.transposed(); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    for (int64_t row = at.col; row < gpu::min(at.col + strip, x.rows); ++row) {
      const Place to{row, at.row, at.item};
      put(staged_x, to, get<T>(x, to));
      put(staged_g, to, -get<T>(g, to));
    }
  }
};

/// An item's exponents, in a row of 2n + 2 integers.
struct Shifts {
  int32_t* rows;
  int32_t* cols;
  int32_t& peak;    ///< By which G has been lowered.
  int32_t& scaled;  ///< If it is 0, the others are not set.

  BATCHLAS_DEVICE static Shifts of(const AnyMatrix& shifts, int64_t item) {
    auto* const first = shifts.item<int32_t>(item);
    return {first, first + shifts.cols / 2 - 1, first[shifts.cols - 2], first[shifts.cols - 1]};
  }
};

/// Scales the staged X and G in place, in the items that need it.
struct ScaleConjugation {
  static constexpr bool real_only = false;

  AnyMatrix x;
  AnyMatrix g;
  AnyMatrix shifts;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {x.dtype, x.batch, threads_for(x.rows * x.cols), 2 * x.rows * x.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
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

    find_peaks(group, by.rows, [&](int64_t i, int64_t j) { return exponent<T>(x, {i, j, item}, 0); });
    find_peaks(group, by.cols, [&](int64_t j, int64_t i) { return exponent<T>(x, {i, j, item}, -by.rows[i]); });
    int32_t peak = none;
    along_rows(group, g, [&](int64_t i, int64_t j) {
      peak = gpu::max(peak, exponent<T>(g, {i, j, item}, by.rows[i] + by.cols[j]));
    });
    peak = group.max(peak);
    if (peak == none) peak = 0;
    if (group.lane() == 0) by.peak = peak;
    along_rows(group, x, [&](int64_t i, int64_t j) {
      const Place at{i, j, item};
      put(x, at, device::shifted(get<T>(x, at), -by.rows[i] - by.cols[j]));
      put(g, at, device::shifted(get<T>(g, at), by.rows[i] + by.cols[j] - peak));
    });
  }

 private:
  /// The exponent of zero and of what is not finite, which scaling leaves as they are.
  static constexpr int32_t none = -(1 << 20);

  template <class T>
  BATCHLAS_DEVICE static int32_t exponent(const AnyMatrix& a, Place at, int32_t shift) {
    const T value = get<T>(a, at);
    const auto size = device::larger_part(value);
    return is_finite(value) && size > 0 ? device::exponent_of(size) + shift : none;
  }

  /// The largest exponent along each line. A line of zeros is scaled as the smallest other one is.
  template <class Group, class Exponent>
  BATCHLAS_DEVICE void find_peaks(Group& group, int32_t* peaks, const Exponent& exponent_at) const {
    int32_t least = -none;
    for (int64_t line = group.lane(); line < x.rows; line += group.size()) {
      int32_t peak = none;
      for (int64_t k = 0; k < x.rows; ++k) peak = gpu::max(peak, exponent_at(line, k));
      peaks[line] = peak;
      if (peak != none) least = gpu::min(least, peak);
    }
    least = -group.max(-least);
    for (int64_t line = group.lane(); line < x.rows; line += group.size()) {
      if (peaks[line] == none) peaks[line] = least == -none ? 0 : least;
    }
    group.sync();
  }
};

/// Gives the product its true scale.
struct UnscaleConjugation {
  static constexpr bool real_only = false;

  AnyMatrix product;
  AnyMatrix shifts;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {product.dtype, product.batch, threads_for(product.rows * product.cols / 16), 4};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const Shifts by = Shifts::of(shifts, item);
    if (by.scaled == 0) return;
    along_rows(group, product, [&](int64_t i, int64_t j) {
      const Place at{i, j, item};
      put(product, at, device::shifted(get<T>(product, at), by.rows[j] + by.cols[i] + by.peak));
    });
  }
};

}  // namespace batchlas::passes
