#pragma once

#include <algorithm>

#include "select/context.hh"

namespace batchlas::ops {

/// A driver on a CPU takes so many items at a time that what one step writes is still in the caches for the next: at
/// least `least` for each thread.
inline int64_t items_in_cache(const select::Context& context, int64_t batch, int64_t bytes, int64_t least = 1) {
  if (context.device().is_gpu()) return batch;
  return std::max<int64_t>((1 << 19) / (bytes + 1) / least, 1) * least * simd::thread_count();
}

}  // namespace batchlas::ops
