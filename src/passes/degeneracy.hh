// Which values are equal or zero, and which columns dependent, as far as rounding lets one tell, and what follows for
// the derivatives.
//
// Values are sorted rows. A mask is a real row of ones and zeros. No item is empty.
#pragma once

#include "device/exponent.hh"
#include "device/norms.hh"
#include "passes/item_pass.hh"

namespace batchlas::passes {

/// How many rounding errors of the matrix may lie between values that are equal.
inline constexpr int tie_errors = 16;

/// One item of a real row.
template <class R>
struct RealRow {
  R* data;
  int64_t step;

  BATCHLAS_DEVICE RealRow(const AnyMatrix& row, int64_t item) : data(row.item<R>(item)), step(row.ld) {}
  BATCHLAS_DEVICE R& operator[](int64_t at) const { return data[at * step]; }
};

/// The values that are equal to another, and those that are zero.
struct FindTies {
  static constexpr const char* name = "find ties";
  static constexpr bool real_only = false;

  AnyMatrix values;
  AnyMatrix left;   ///< Orthonormal vectors. If they are not given, the matrix counts as full.
  AnyMatrix right;  ///< Given if `left` is.
  AnyMatrix tied;
  AnyMatrix zero;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {left.given() ? left.dtype : values.dtype, values.batch, values.cols <= 8 ? 1 : values.cols,
            8 * values.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const RealRow<R> w(values, item);
    const RealRow<R> ties(tied, item);
    const RealRow<R> zeros(zero, item);
    const int64_t count = values.cols;
    const R full = epsilon * device::larger(gpu::abs(w[0]), gpu::abs(w[count - 1]));
    const R cutoff = 4 + device::root_of(static_cast<R>(count));  // That of pinv, in rounding errors.
    const R half_tie = R{tie_errors} / 2;

    bool near_zero = false;
    bool near_tie = false;
    for (int64_t j = group.lane(); j < count; j += group.size()) {
      near_zero |= gpu::abs(w[j]) <= gpu::max(cutoff, half_tie) * full;
      near_tie |= j > 0 && gpu::abs(w[j] - w[j - 1]) <= tie_errors * full;
      ties[j] = zeros[j] = 0;
    }
    if (!in_any(group, near_zero || near_tie)) return;

    // How far each value moves if the matrix is rounded: all alike in a full one, but not in a graded one.
    const bool may_be_graded = left.given() && in_any(group, near_zero);
    if (may_be_graded) {
      add_reach<T>(group, left, w, item, ties);
      add_reach<T>(group, right, w, item, zeros);
    }
    R lost = 0;
    for (int64_t j = group.lane(); j < count; j += group.size()) {
      const R noise = may_be_graded ? gpu::min(full, epsilon * ties[j] * zeros[j]) : full;
      zeros[j] = gpu::abs(w[j]) <= cutoff * noise ? 1 : 0;
      ties[j] = gpu::abs(w[j]) <= half_tie * noise ? 1 : 0;
      lost += ties[j];
    }
    const bool several_lost = group.sum(lost) > 1;
    for (int64_t j = group.lane(); j < count; j += group.size()) {
      const bool close =
          (j > 0 && are_close(w[j - 1], w[j], full)) || (j + 1 < count && are_close(w[j], w[j + 1], full));
      ties[j] = close || (several_lost && ties[j] != 0) ? 1 : 0;
    }
  }

 private:
  /// Small values that differ by more than a 2⁻¹⁶ part of themselves are distinct, however large the others are.
  template <class R>
  BATCHLAS_DEVICE static bool are_close(R a, R b, R full) {
    const R gap = gpu::abs(a - b);
    return gap <= tie_errors * full && gap <= R(0x1p-16) * gpu::max(gpu::abs(a), gpu::abs(b));
  }

  /// Adds Σᵢ |vᵢⱼ| √(Σₖ |vᵢₖ|² |wₖ|) to each `reach[j]`.
  template <class T, class Group, class R>
  BATCHLAS_DEVICE static void add_reach(Group& group, const AnyMatrix& v, RealRow<R> w, int64_t item,
                                        RealRow<R> reach) {
    for (int64_t i = 0; i < v.rows; ++i) {
      R size = 0;
      for (int64_t j = group.lane(); j < v.cols; j += group.size())
        size += gpu::norm(get<T>(v, {i, j, item})) * gpu::abs(w[j]);
      const R weight = device::root_of(group.sum(size));
      for (int64_t j = group.lane(); j < v.cols; j += group.size())
        reach[j] += device::modulus(get<T>(v, {i, j, item})) * weight;
    }
  }
};

/// Copies the values' cotangent, but as NaN for an item whose loss has a kink. Sorted values have one where they meet,
/// unless the loss treats them alike. Singular ones have one at zero.
struct FindKinks {
  static constexpr const char* name = "find kinks";
  static constexpr bool real_only = true;

  AnyMatrix values;
  AnyMatrix rates;
  AnyMatrix checked;
  bool singular;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {values.dtype, values.batch, threads_for(2 * values.cols), 8 * values.cols};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const RealRow<R> w(values, item);
    const RealRow<R> g(rates, item);
    const int64_t count = values.cols;
    R largest = 0;
    R jump = 0;
    for (int64_t j = group.lane(); j < count; j += group.size()) {
      largest = gpu::max(gpu::abs(g[j]), largest);
      if (j > 0 && w[j] == w[j - 1]) jump = gpu::max(gpu::abs(g[j] - g[j - 1]), jump);
      if (singular && j == count - 1 && w[j] == 0) jump = gpu::max(gpu::abs(g[j]), jump);
    }
    jump = group.max(jump);
    const bool kinked = jump > 0 && jump > device::root_of(gpu::Constants<R>::epsilon) * group.max(largest);
    for (int64_t j = group.lane(); j < count; j += group.size())
      put(checked, {0, j, item}, kinked ? gpu::Constants<R>::nan : g[j]);
  }
};

/// The columns of an upper triangle from the first that those before it span.
struct FindDependentColumns {
  static constexpr const char* name = "find dependent columns";
  static constexpr bool real_only = false;

  AnyMatrix r;
  AnyMatrix lost;
  AnyMatrix divisor;  ///< The triangle, with 1 for the pivots of those columns.
  bool spares_last;   ///< The last column never counts as dependent, and always has 1 in `divisor`.

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {r.dtype, r.batch, threads_for(r.rows * r.cols), 4 * r.rows * r.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto order = static_cast<int32_t>(r.cols);
    const int32_t judged = order - (spares_last ? 1 : 0);
    const R small = device::root_of(gpu::Constants<R>::epsilon);
    const RealRow<R> peaks(lost, item);
    int32_t first = order;
    for (int32_t j = group.lane(); j < judged; j += group.size()) {
      R peak = 0;
      for (int32_t i = 0; i <= j; ++i) peak = device::larger(peak, size_at<T>({i, j, item}));
      peaks[j] = peak;
      if (size_at<T>({j, j, item}) <= tie_errors * gpu::Constants<R>::epsilon * peak) first = gpu::min(first, j);
    }
    first = -group.max(-first);
    for (int32_t j = group.lane(); j < gpu::min(first, judged); j += group.size()) {
      if (size_at<T>({j, j, item}) <= small * peaks[j] && is_noise<T>(peaks, j, item)) first = j;
    }
    first = -group.max(-first);
    for (int32_t j = group.lane(); j < order; j += group.size()) put(lost, {0, j, item}, j >= first ? R{1} : R{0});
    const int32_t pivots = gpu::min(first, judged);
    along_rows(group, r, [&](int64_t i, int64_t j) {
      const bool kept = i < j || (i == j && j < pivots);
      put(divisor, {i, j, item}, kept ? get<T>(r, {i, j, item}) : gpu::make<T>(i == j ? 1 : 0));
    });
  }

 private:
  template <class T>
  BATCHLAS_DEVICE gpu::RealOf<T> size_at(Place at) const {
    return device::modulus(get<T>(r, at));
  }

  /// A pivot holds the errors of all the columns that cancel in it. Column `j` of the inverse of the triangle, whose
  /// columns are scaled to peak at 1, says how large those are. It is formed in `divisor`.
  template <class T, class R>
  BATCHLAS_DEVICE bool is_noise(RealRow<R> peaks, int32_t j, int64_t item) const {
    const auto scaled = [&](int64_t i, int64_t k) { return device::quotient(get<T>(r, {i, k, item}), peaks[k]); };
    R sum = 0;
    for (int32_t i = j; i >= 0; --i) {
      T rest = gpu::make<T>(i == j ? 1 : 0);
      for (int32_t k = i + 1; k <= j; ++k)
        rest = gpu::subtract_product(rest, scaled(i, k), get<T>(divisor, {k, j, item}));
      const T pivot = scaled(i, i);
      const T entry = device::quotient(rest * gpu::conj(pivot), gpu::norm(pivot));
      put(divisor, {i, j, item}, entry);
      sum += device::modulus(entry);
      if (sum >= R{0.5} / gpu::Constants<R>::epsilon) return true;
    }
    return false;
  }
};

}  // namespace batchlas::passes
