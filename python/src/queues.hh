// The queues behind Python's calls.
#pragma once

#include "batchlas/queue.hh"
#include "runtime/driver.hh"

namespace batchlas::python {

/// A queue on a caller's stream, for this thread alone while the lease lives. Vendor handles and table caches pass
/// from one lease to the next, whatever its stream, so there are only as many as calls that overlap. An idle queue
/// never touches its stream, which its owner may destroy.
class QueueLease {
 public:
  QueueLease(const Device& device, void* stream, bool reproducible);
  QueueLease(const QueueLease&) = delete;
  QueueLease& operator=(const QueueLease&) = delete;
  ~QueueLease();

  Queue& queue() { return queue_; }
  /// Whether the stream's work is being recorded into a graph.
  bool capturing() const;

 private:
  Queue queue_;
  runtime::CurrentDevice current_;
};

}  // namespace batchlas::python
