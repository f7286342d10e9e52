// What the drivers of the band and block tridiagonal ops share.
#pragma once

#include <algorithm>
#include <utility>

#include "select/context.hh"

namespace batchlas::ops {

/// A driver on a CPU takes so many items at a time that what one step writes is still in the caches for the next: at
/// least `least` for each thread.
inline int64_t items_in_cache(const select::Context& context, int64_t batch, int64_t bytes, int64_t least = 1) {
  if (context.device().is_gpu()) return batch;
  return std::max<int64_t>((1 << 19) / (bytes + 1) / least, 1) * least * simd::thread_count();
}

/// Makes the right-hand sides of all items, and their solutions, the columns of one item, if their strides allow that.
inline bool fold_columns(AnyMatrix& b, AnyMatrix& x) {
  const auto lines_up = [](const AnyMatrix& a) { return a.cols == 1 || a.stride == a.cols * a.ld; };
  if (!lines_up(b) || !lines_up(x)) return false;
  for (AnyMatrix* side : {&b, &x}) {
    side->ld = side->stride / side->cols;
    side->cols *= std::exchange(side->batch, 1);
  }
  return true;
}

}  // namespace batchlas::ops
