#pragma once

#include "passes/pass.hh"

namespace batchlas::passes {

/// Makes the active part of an item NaN. Each of `lanes` threads takes its share of the rows.
template <class T>
BATCHLAS_DEVICE void fill_with_nan(const AnyMatrix& x, int64_t item, int lane = 0, int lanes = 1) {
  constexpr auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
  BATCHLAS_ROLLED
  for (int64_t col = 0; col < x.cols_of(item); ++col) {
    BATCHLAS_ROLLED
    for (int64_t row = lane; row < x.rows_of(item); row += lanes) put(x, {row, col, item}, gpu::make<T>(nan, nan));
  }
}

}  // namespace batchlas::passes
