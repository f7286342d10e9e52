#pragma once

#include "select/context.hh"

namespace batchlas::ops {

/// The batch that decides how many threads or blocks share an item. That changes the order of the sums, so it is a
/// constant in reproducible mode.
inline int64_t planned_batch(const select::Context& context, int64_t batch) {
  return context.reproducible() ? 64 : batch;
}

}  // namespace batchlas::ops
