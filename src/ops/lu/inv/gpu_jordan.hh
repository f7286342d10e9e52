// Gauss-Jordan inversion with partial pivoting, in the registers of a team. As with LAPACK's getri,
// it is X A − I that is sure to be small.
//
// Lane l holds rows l, l + lanes and so on. Rows never move, and are divided by their pivots only at the end. A step
// drops its column from the front and adds a column of the inverse at the back, so no register has a run-time index.
#pragma once

#include "batchlas/device/detail/lu_slab.hh"
#include "ops/lu/gesv/kernel_range_check.hh"

namespace batchlas::ops::jordan {

using namespace device;

/// Shared memory with an entry for each row.
template <class T>
struct Record {
  T* pivots;     ///< By row.
  int* steps;    ///< The step that had this row as its pivot's.
  int* origins;  ///< The row of this step's pivot.
};

template <class T, int Lanes, int Rows, int Width>
class Slab {
 public:
  /// Takes `entry(row, col)`. What it gives beyond the order reaches no result.
  template <class Entry>
  BATCHLAS_DEVICE Slab(gpu::Team<Lanes> team, const Record<T>& record, int n, const Entry& entry)
      : team_(team), record_(record), n_(n) {
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      tags_[r] = row(r) < n ? candidate_bit | row(r) : 0;
      BATCHLAS_UNROLL
      for (int c = 0; c < Width; ++c) x_[r][c] = entry(row(r), c);
    }
  }

  BATCHLAS_DEVICE int row(int r) const { return team_.lane() + r * Lanes; }

  /// Takes step `k`, whose column is the first.
  BATCHLAS_DEVICE void advance(int k) {
    const int origin = find_pivot();
    const T pivot = entry_of(origin, 0);
    if (team_.lane() == 0) {
      record_.pivots[origin] = pivot;
      record_.steps[origin] = k;
      record_.origins[k] = origin;
    }
    const Divisor<T> divisor(pivot);
    T multipliers[Rows];
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) multipliers[r] = choose(row(r) == origin, T{}, divisor.divide(x_[r][0]));
    BATCHLAS_UNROLL
    for (int c = 1; c < Width; ++c) {
      const T above = entry_of(origin, c);
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) x_[r][c - 1] = subtract_product(x_[r][c], multipliers[r], above);
    }
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      tags_[r] = row(r) == origin ? 0 : tags_[r];
      x_[r][Width - 1] = choose(row(r) == origin, make<T>(1), -multipliers[r]);
    }
  }

  /// After the last step and a barrier: calls `put(row, col, entry of the inverse)`, and gives the item's `info`.
  template <class Put>
  BATCHLAS_DEVICE RangeCheck<RealOf<T>> finish(int& info, const Put& put) const {
    PivotRange<RealOf<T>> range;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (row(r) < n_) range.see(record_.pivots[row(r)], T{});
    }
    range = range.in(team_);
    info = team_.any_in_subgroup(!range.in_range()) ? failure() : 0;
    return RangeCheck<RealOf<T>>::of_inverse(range, joined(team_, write_results(info != 0, put)));
  }

 private:
  /// The first step, from 1, whose pivot is zero or not finite; or 0.
  BATCHLAS_DEVICE int failure() const {
    uint32_t steps_failed = 0;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (row(r) >= n_) continue;
      const RealOf<T> size = size1(record_.pivots[row(r)]);
      if (!(size > 0 && size < Constants<RealOf<T>>::infinity))
        steps_failed = max(steps_failed, static_cast<uint32_t>(n_ - record_.steps[row(r)]));
    }
    steps_failed = team_.max(steps_failed);
    return steps_failed == 0 ? 0 : n_ + 1 - static_cast<int>(steps_failed);
  }

  template <class Put>
  BATCHLAS_DEVICE Magnitude<RealOf<T>> write_results(bool failed, const Put& put) const {
    Magnitude<RealOf<T>> seen;
    int places[Rows];
    Divisor<T> divisors[Rows];
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      places[r] = record_.steps[row(r)];
      divisors[r] = Divisor<T>(record_.pivots[row(r)]);
      if (failed) divisors[r].inverse = not_a_number<T>();
    }
    BATCHLAS_UNROLL
    for (int c = Width - 1; c >= 0; --c) {
      if (c < Width - n_) break;
      const int col = record_.origins[n_ - Width + c];
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        if (row(r) >= n_) continue;
        const T entry = divisors[r].divide(x_[r][c]);
        seen.see(entry);
        put(places[r], col, entry);
      }
    }
    return seen;
  }

  static constexpr uint32_t row_mask = 127;
  static constexpr uint32_t candidate_bit = 0x80000000U;
  static_assert(Lanes * Rows <= row_mask + 1);

  /// Chooses the pivot by only the leading bits of the sizes. That may differ from LAPACK's choice, but the caller
  /// never sees the pivots.
  BATCHLAS_DEVICE int find_pivot() const {
    uint32_t best = 0;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto bits = size_bits(is_complex_v<T> ? size1(x_[r][0]) : real(x_[r][0]));
      best = max(best, (static_cast<uint32_t>(bits >> (8 * sizeof(bits) - 32)) & ~row_mask) | tags_[r]);
    }
    return static_cast<int>(team_.max(best) & row_mask);
  }

  /// Entry `c` of row `origin`.
  BATCHLAS_DEVICE T entry_of(int origin, int c) const {
    T chosen = x_[0][c];
    BATCHLAS_UNROLL
    for (int r = 1; r < Rows; ++r) chosen = choose(row(r) == origin, x_[r][c], chosen);
    return team_.broadcast(chosen, origin);
  }

  [[no_unique_address]] gpu::Team<Lanes> team_;
  Record<T> record_;
  int n_;
  uint32_t tags_[Rows];  ///< 0 for a row that cannot be a pivot's.
  T x_[Rows][Width];
};

}  // namespace batchlas::ops::jordan
