#pragma once

#include "passes/pass.hh"

namespace batchlas::passes {

/// The row, from 0, that step k exchanges row k with. A pivot that is out of range exchanges nothing.
BATCHLAS_INLINE int32_t partner_of(int32_t k, int32_t pivot, int32_t first_row, int32_t rows) {
  const uint32_t below = static_cast<uint32_t>(pivot) - static_cast<uint32_t>(first_row + k);
  return below < static_cast<uint32_t>(rows - k) ? k + static_cast<int32_t>(below) : k;
}

/// Turns the pivots into a permutation, the `origins` of a `Move`, so that all row exchanges are done as one gather.
/// The thread of each row traces that row through the sequence of exchanges.
struct TracePivots {
  static constexpr const char* name = "trace pivots";

  AnyMatrix factors;      ///< Only its sizes count.
  const int32_t* pivots;  ///< Packed.
  int32_t first_row = 1;
  int32_t above = 0;  ///< Rows before those of `factors`, which stay where they are.
  bool undo = false;
  int32_t* origins = nullptr;
  /// If not null, takes the pivots from entry `above` on, counted from `copy_first_row` among all the rows.
  int32_t* copy = nullptr;
  int64_t copy_stride = 0;
  int32_t copy_first_row = 1;

  BATCHLAS_INLINE AnyMatrix extent() const { return each_row(factors, above + factors.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const auto rows = static_cast<int32_t>(factors.rows_of(at.item));
    const auto steps = static_cast<int32_t>(gpu::min<int64_t>(rows, factors.cols_of(at.item)));
    const int32_t* const own = pivots + at.item * gpu::min(factors.rows, factors.cols);
    auto row = static_cast<int32_t>(at.row - above);
    if (copy != nullptr && row >= 0 && row < steps)
      copy[at.item * copy_stride + at.row] = partner_of(row, own[row], first_row, rows) + above + copy_first_row;
    if (origins == nullptr) return;
    // No step after step `row` exchanges this row.
    const int32_t count = undo ? steps : gpu::min(row + 1, steps);
    BATCHLAS_UNROLL_BY(4)
    for (int32_t done = 0; done < count; ++done) {
      const int32_t k = undo ? done : count - 1 - done;
      const int32_t partner = partner_of(k, own[k], first_row, rows);
      row = row == k ? partner : (row == partner ? k : row);
    }
    origins[at.item * (above + factors.rows) + at.row] = row + above;
  }
};

}  // namespace batchlas::passes
