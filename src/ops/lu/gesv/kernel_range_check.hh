// Decides which items the slow elimination must do again. A kernel doubts an item from the sizes of its pivots and its
// solution, which it holds anyway. One pass over the entries then confirms that, and spares the items that are merely
// singular, ill conditioned or not finite.
#pragma once

#include "ops/lu/gesv/call.hh"
#include "ops/lu/getrf/kernel_range.hh"

namespace batchlas::ops {

/// The largest and the least of the rows' and the columns' largest entries, other than 0.
template <class R>
struct Balance {
  device::Magnitude<R> lines;
  R least;

  template <class Group, class T>
  BATCHLAS_DEVICE static Balance of(Group& group, const EntriesOf<T>& a, int n) {
    Balance found{{}, gpu::Constants<R>::infinity};
    BATCHLAS_ROLLED
    for (int line = group.lane(); line < 2 * n; line += group.size()) {
      const T* const first = line < n ? a.data + line * a.ld : a.data + (line - n) * a.inc;
      const int64_t step = line < n ? a.inc : a.ld;
      device::Magnitude<R> size;
      BATCHLAS_ROLLED
      for (int k = 0; k < n; ++k) size.see(gpu::load(first + k * step));
      found.lines.see(size.largest + size.zero_or_nan);
      if (size.largest > 0) found.least = gpu::min(found.least, size.largest);
    }
    return {device::joined(group, found.lines), device::least_in(group, found.least)};
  }

  BATCHLAS_DEVICE bool finite() const { return lines.finite(); }

  /// Whether scaling would gain nothing. If elimination finds such a matrix singular, it is within a rounding of one
  /// that is.
  BATCHLAS_DEVICE bool even() const {
    constexpr R headroom = gpu::Constants<R>::headroom;
    const R spread = lines.largest / least;
    return lines.largest < headroom * headroom && least > 1 / (headroom * headroom) && spread * spread < headroom;
  }
};

template <class Group, class T>
BATCHLAS_DEVICE device::Magnitude<gpu::RealOf<T>> magnitude_of(Group& group, const EntriesOf<T>& a, int rows,
                                                               int64_t cols) {
  device::Magnitude<gpu::RealOf<T>> size;
  BATCHLAS_ROLLED
  for (int64_t col = 0; col < cols; ++col) {
    BATCHLAS_ROLLED
    for (int row = group.lane(); row < rows; row += group.size()) size.see(a(row, col));
  }
  return device::joined(group, size);
}

/// What the fast elimination of one system has shown.
template <class R>
struct RangeCheck {
  PivotRange<R> pivots;
  device::Magnitude<R> solution;

  /// Gauss-Jordan elimination leaves no U, but an entry of it is about that of the inverse times two pivots.
  BATCHLAS_DEVICE static RangeCheck of_inverse(PivotRange<R> range, device::Magnitude<R> inverse) {
    range.entries.largest = gpu::max(range.least * inverse.largest * range.least, range.entries.largest);
    return {range, inverse};
  }

  BATCHLAS_DEVICE bool doubtful() const { return !pivots.ordinary() || !pivots.carried(solution); }

  /// Whether to solve again an item that is `doubted`. Every thread of a subgroup must call it.
  template <class T, class Group>
  BATCHLAS_DEVICE bool confirmed(Group& group, const Gesv& call, int64_t item, bool doubted) const {
    const int n = doubted ? static_cast<int>(call.a.rows_of(item)) : 0;
    const auto balance = Balance<R>::of(group, EntriesOf<T>(call.a, item), n);
    const int64_t cols = doubted && call.b.given() ? call.b.cols_of(item) : 0;
    const bool finite_sides = magnitude_of(group, EntriesOf<T>(call.b, item), n, cols).finite();
    return n > 0 && confirmed_by(balance, finite_sides);
  }

  BATCHLAS_DEVICE bool confirmed_by(const Balance<R>& balance, bool finite_sides) const {
    if (!balance.finite()) return false;
    if (!balance.even()) return true;
    return pivots.least != 0 && (!pivots.in_range() || (finite_sides && !pivots.carried(solution)));
  }
};

/// Confirms a CPU kernel's doubt and acts on it. `matrix` is room for the item, of an order of at most 256.
template <simd::Isa, class T>
void rescue_on_cpu(const Gesv& call, int64_t item, const RangeCheck<gpu::RealOf<T>>& range_check, void* matrix);

}  // namespace batchlas::ops
