// Gauss-Jordan inversion with partial pivoting, on some columns in the registers of a team. As with LAPACK's getri,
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
  struct Step {
    int origin;
    T multipliers[Rows];
  };

  /// Takes `entry(row, column of the slab)`. What it gives beyond the order reaches no result.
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
  BATCHLAS_DEVICE Step advance(int k) {
    Step step{find_pivot(), {}};
    with_row(step.origin, [&](const auto& above) {
      const T pivot = above(0);
      if (team_.lane() == 0) {
        record_.pivots[step.origin] = pivot;
        record_.steps[step.origin] = k;
        record_.origins[k] = step.origin;
      }
      const Divisor<T> divisor(pivot);
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) step.multipliers[r] = choose(row(r) == step.origin, T{}, divisor.divide(x_[r][0]));
      eliminate<1>(step, above);
    });
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) x_[r][Width - 1] = choose(row(r) == step.origin, make<T>(1), -step.multipliers[r]);
    return step;
  }

  /// Applies an elimination step whose pivot is in another team's slab.
  BATCHLAS_DEVICE void apply(const Step& step) {
    with_row(step.origin, [&](const auto& above) { eliminate<0>(step, above); });
  }

  /// After the last step and a barrier: writes the columns of the `count` steps that it took from `first` on, with
  /// `put(row, col, entry of the inverse)`, and gives the item's `info`.
  template <class Put>
  BATCHLAS_DEVICE RangeCheck<RealOf<T>> finish(int first, int count, int& info, const Put& put) const {
    PivotRange<RealOf<T>> range;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (row(r) < n_) range.see(record_.pivots[row(r)], T{});
    }
    range = range.in(team_);
    info = team_.any_in_subgroup(!range.in_range()) ? failure() : 0;
    const Magnitude<RealOf<T>> inverse = joined(team_, write_results(first, count, info != 0, put));
    // There is no U, but an entry of it is about that of the inverse times two pivots.
    range.entries.largest = max(range.least * inverse.largest * range.least, range.entries.largest);
    return {range, inverse};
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
  BATCHLAS_DEVICE Magnitude<RealOf<T>> write_results(int first, int count, bool failed, const Put& put) const {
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
      if (c < Width - count) break;
      const int col = record_.origins[first + count - Width + c];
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

  static constexpr uint32_t row_mask = Lanes * Rows > 128 ? 255 : 127;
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

  /// Calls `use(above)`, where `above(c)` is entry c of row `origin`. A narrow slab with several rows to each of 32
  /// lanes is for a team that has a subgroup to itself.
  template <class Use>
  BATCHLAS_DEVICE void with_row(int origin, const Use& use) {
    if constexpr (Lanes == 32 && Rows > 1 && Width <= 16) {
      T line[Width];
      broadcast_row(team_, x_, origin, line);
      use([&](int c) { return line[c]; });
    } else {
      use([&](int c) {
        T chosen = x_[0][c];
        BATCHLAS_UNROLL
        for (int r = 1; r < Rows; ++r) chosen = choose(row(r) == origin, x_[r][c], chosen);
        return team_.broadcast(chosen, origin);
      });
    }
  }

  /// Also moves each column forward by `Shift`.
  template <int Shift, class Above>
  BATCHLAS_DEVICE void eliminate(const Step& step, const Above& above) {
    BATCHLAS_UNROLL
    for (int c = Shift; c < Width; ++c) {
      const T entry = above(c);
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) x_[r][c - Shift] = subtract_product(x_[r][c], step.multipliers[r], entry);
    }
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) tags_[r] = row(r) == step.origin ? 0 : tags_[r];
  }

  [[no_unique_address]] gpu::Team<Lanes> team_;
  Record<T> record_;
  int n_;
  uint32_t tags_[Rows];  ///< 0 for a row that cannot be a pivot's.
  T x_[Rows][Width];
};

}  // namespace batchlas::ops::jordan
