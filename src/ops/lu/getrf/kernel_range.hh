// Tells from the LU factors whether the elimination may have overflowed or underflowed.
#pragma once

#include "device/overflow.hh"
#include "passes/fill_with_nan.hh"
#include "passes/group_pass.hh"
#include "passes/pivots.hh"

namespace batchlas::ops {

/// The sizes of the pivots and of the last column of U, for a thread or for each lane of a SIMD pack. Partial pivoting
/// sorts the rows by their scale, so that column spans the scales even where those of the columns hide them from the
/// pivots.
template <class R>
struct PivotRange {
  using Limits = gpu::Constants<R>;
  /// Relative to a size of at least this, anything that underflows is below the rounding error.
  static constexpr auto floor = Limits::smallest * 256;

  R least = R(Limits::infinity);
  device::Magnitude<R> entries{};

  template <class T>
  BATCHLAS_DEVICE void see(T pivot, T last) {
    using gpu::max, gpu::min;
    least = min(device::size1(pivot), least);
    entries.see(pivot);
    // What is not finite in that column reaches the last pivot.
    entries.largest = max(entries.largest, device::size1(last));
  }

  /// From `factors(row, col)` of order `n`, which the threads of `group` share out.
  template <class Group, class Factors>
  BATCHLAS_DEVICE static PivotRange of(Group& group, int n, const Factors& factors) {
    return share_of(group, n, factors).in(group);
  }

  /// The same of this thread's share alone.
  template <class Group, class Factors>
  BATCHLAS_DEVICE static PivotRange share_of(Group& group, int n, const Factors& factors) {
    PivotRange range;
    BATCHLAS_ROLLED
    for (int k = group.lane(); k < n; k += group.size()) range.see(factors(k, k), factors(k, n - 1));
    return range;
  }

  template <class Group>
  BATCHLAS_DEVICE PivotRange in(Group& group) const {
    return {device::least_in(group, least), device::joined(group, entries)};
  }

  /// Whether no pivot is near to overflow or underflow.
  BATCHLAS_DEVICE auto in_range() const {
    using gpu::select;
    return select(least >= R(floor), entries.largest + entries.zero_or_nan, R(Limits::infinity)) <
           R(1 / Limits::smallest);
  }

  /// Whether, besides, the rows are too close in scale for a multiplier that matters to underflow.
  BATCHLAS_DEVICE auto ordinary() const {
    using gpu::min, gpu::select;
    const R bound = min(least * R(Limits::headroom), R(1 / (2 * Limits::smallest)));
    return entries.largest + entries.zero_or_nan <= select(least >= R(floor), bound, R(-1));
  }

  /// If every thread's share is, the whole is `ordinary`.
  BATCHLAS_DEVICE bool moderate() const {
    constexpr R bound = sizeof(R) == 4 ? 0x1p19 : 0x1p199;
    return least >= 1 / bound && entries.largest + entries.zero_or_nan <= bound;
  }

  /// Whether the products of the factors with a solution neither overflowed nor all underflowed.
  BATCHLAS_DEVICE auto carried(device::Magnitude<R> solution) const {
    using gpu::select;
    return select(solution.largest == R(0), R(1), solution.largest * least) + solution.zero_or_nan >= R(floor);
  }
};

/// The group of a thread that works alone.
struct OneThread {
  static constexpr int width = 1;

  BATCHLAS_DEVICE static constexpr int lane() { return 0; }
  BATCHLAS_DEVICE static constexpr int size() { return 1; }
  BATCHLAS_DEVICE static constexpr int team_lane() { return 0; }
  BATCHLAS_DEVICE static uint32_t max(uint32_t value) { return value; }
  template <class T, class Combine>
  BATCHLAS_DEVICE static T team_reduce(T value, const Combine& /*combine*/) {
    return value;
  }
};

/// The entries of one item in global memory.
template <class T>
struct EntriesOf {
  const T* data;
  int64_t inc;
  int64_t ld;

  BATCHLAS_DEVICE EntriesOf(const AnyMatrix& a, int64_t item)
      : data(static_cast<const T*>(a.items(item, 1).data)), inc(a.inc), ld(a.ld) {}

  BATCHLAS_DEVICE T operator()(int64_t row, int64_t col) const { return gpu::load(data + row * inc + col * ld); }
};

/// The part of `entry`, which is in row `i` and column `k`, that its factors do not make up; 0 if that is rounding.
template <class T, class Factors>
BATCHLAS_DEVICE gpu::RealOf<T> unexplained(T entry, const Factors& factors, int i, int k, gpu::RealOf<T> tolerance) {
  auto noise = device::size1(entry);
  BATCHLAS_ROLLED
  for (int m = 0; m <= k; ++m) {
    const T term = factors(i, m) * factors(m, k);
    entry = entry - term;
    noise += device::size1(term);
  }
  return device::size1(entry) > tolerance * noise ? device::size1(entry) : 0;
}

/// Whether row `i` of the regular `factors` has a multiplier that underflowed, although the part of A that it stands
/// for counts: beside the rest of its row, or in that row's pivot. `partner(k)` is the row that step k chose, from 0.
/// If A is gone, its `data` is null, and a multiplier of 0 is trusted only where nothing else ties the two rows.
template <class T, class Factors, class Partner>
BATCHLAS_DEVICE bool loses_entry(const EntriesOf<T>& a, int n, const Factors& factors, const Partner& partner, int i) {
  using R = gpu::RealOf<T>;
  using device::size1;
  constexpr R smallest = gpu::Constants<R>::smallest;
  constexpr R epsilon = gpu::Constants<R>::epsilon;
  int origin = partner(i);
  BATCHLAS_ROLLED
  for (int k = i - 1; k >= 0; --k) origin = origin == partner(k) ? k : origin;
  R scale = 0;
  bool eliminated = false;
  BATCHLAS_ROLLED
  for (int j = 0; j < n; ++j) {
    scale = gpu::max(scale, size1(factors(i, j)) * (j < i ? size1(factors(j, j)) : 1));
    eliminated |= j < i && size1(factors(i, j)) > 0;
  }
  const R tolerance = 8 * static_cast<R>(n) * epsilon;
  const R own = size1(factors(i, i));
  BATCHLAS_ROLLED
  for (int k = 0; k < i; ++k) {
    const R pivot = size1(factors(k, k));
    const R above = size1(factors(k, i));
    const auto counts = [&](R lost) { return lost > tolerance * scale || lost * (above / pivot) > tolerance * own; };
    if (size1(factors(i, k)) >= smallest || !counts(pivot * smallest * epsilon)) continue;
    if (a.data == nullptr ? eliminated || above > 0 : counts(unexplained(a(origin, k), factors, i, k, tolerance)))
      return true;
  }
  return false;
}

/// The same of any row, for every thread of `group`.
template <class Group, class T, class Factors, class Partner>
BATCHLAS_DEVICE bool loses_entries(Group& group, const EntriesOf<T>& a, int n, const Factors& factors,
                                   const Partner& partner) {
  bool lost = false;
  BATCHLAS_ROLLED
  for (int i = 1 + group.lane(); i < n && !lost; i += group.size()) lost = loses_entry(a, n, factors, partner, i);
  return group.max(lost ? 1U : 0U) != 0;
}

/// Fails each square item whose factors lose entries, for the routes that cannot tell as they go.
struct CheckMultipliers {
  static constexpr const char* name = "check multipliers";
  static constexpr bool real_only = false;

  AnyMatrix a;  ///< Its `data` is null if the factors have overwritten it.
  AnyMatrix factors;
  const int32_t* pivots;
  int32_t first_row;
  int32_t* info;  ///< May be null.
  bool fill;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return {a.dtype, a.batch, a.rows, 8 * a.rows}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(a.rows_of(item));
    if (n != a.cols_of(item)) return;
    const EntriesOf<T> found(factors, item);
    const auto range = PivotRange<R>::of(group, n, found);
    if (range.ordinary() || range.least == 0 || !range.entries.finite()) return;
    const int32_t* const own = pivots + item * gpu::min(a.rows, a.cols);
    const auto partner = [&](int k) { return passes::partner_of(k, own[k], first_row, n); };
    if (!loses_entries(group, EntriesOf<T>(a, item), n, found, partner)) return;
    if (info != nullptr && group.lane() == 0 && info[item] == 0) info[item] = device::out_of_range;
    if (fill) passes::fill_with_nan<T>(factors, item, group.lane(), group.size());
  }
};

}  // namespace batchlas::ops
