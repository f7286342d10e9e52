#pragma once

#include "batchlas/queue.hh"

namespace batchlas::test {

/// Whether the back end has clusters and cooperative launches. On HIP and SYCL, the routes that need them refuse.
inline bool joins_blocks(const Queue& queue) {
  return queue.backend() != Backend::HIP && queue.backend() != Backend::SYCL;
}

}  // namespace batchlas::test
