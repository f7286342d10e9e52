// The passes around an LU factorisation whose factors a user gets apart.
#pragma once

#include "passes/pass.hh"

namespace batchlas::linalg {

/// Clears the positive codes, which a zero pivot gives.
struct ForgiveZeroPivots {
  static constexpr const char* name = "forgive zero pivots";

  AnyMatrix factors;  ///< Only its type and its batch count.
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(factors); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (info[at.item] > 0) info[at.item] = 0;
  }
};

/// Writes one of the two triangular factors. That of an item that has failed is NaN throughout.
struct UnpackFactor {
  static constexpr const char* name = "unpack factor";

  AnyMatrix factors;
  AnyMatrix to;
  bool lower;
  int diagonal = 1;                  ///< Of the lower factor.
  const int32_t* origins = nullptr;  ///< As in a `Move`.

  BATCHLAS_INLINE AnyMatrix extent() const { return to.lies_by_rows() ? to.transposed() : to; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place line) const {
    const int64_t steps = gpu::min(factors.rows_of(line.item), factors.cols_of(line.item));
    const int64_t rows = lower ? factors.rows_of(line.item) : steps;
    const int64_t cols = lower ? steps : factors.cols_of(line.item);
    const bool by_rows = to.lies_by_rows();
    if (line.row >= (by_rows ? cols : rows) || steps == 0) return;
    const T first = passes::get<T>(factors, {0, 0, line.item});
    for (const int64_t end = gpu::min(by_rows ? rows : cols, line.col + passes::strip); line.col < end; ++line.col) {
      const passes::Place at = by_rows ? passes::Place{line.col, line.row, line.item} : line;
      const int64_t row = origins == nullptr ? at.row : origins[at.item * to.rows + at.row];
      const T fixed = passes::is_finite(first) ? gpu::make<T>(row == at.col ? diagonal : 0) : first;
      passes::put(to, at, (row > at.col) == lower ? passes::get<T>(factors, {row, at.col, at.item}) : fixed);
    }
  }
};

}  // namespace batchlas::linalg
