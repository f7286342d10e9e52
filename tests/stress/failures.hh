// Allocations that fail on request, and the count of those that are live.
#pragma once

#include <cstdint>

#include "batchlas/queue.hh"

namespace batchlas::test {

/// While it lives, the allocation of this number, counted from 1 on all threads, fails. Those of a `watched_queue`
/// count, and those of `operator new` too if `on_heap`.
class FailingAllocation {
 public:
  FailingAllocation(int64_t number, bool on_heap);
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;
  ~FailingAllocation();

  bool happened() const;
};

Queue watched_queue(const Device& device);

/// Of the heap and of all watched queues.
int64_t live_allocations();

}  // namespace batchlas::test
