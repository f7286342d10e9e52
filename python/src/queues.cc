#include "queues.hh"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <vector>

#include "runtime/queue_state.hh"

namespace batchlas::python {
namespace {

/// The last used comes last. Never destroyed: at exit the GPU's driver may be gone.
std::vector<Queue>& idle() {
  static auto& queues = *new std::vector<Queue>;
  return queues;
}

std::mutex idle_mutex;

Queue take(const Device& device, void* stream, bool reproducible) {
  const std::scoped_lock lock(idle_mutex);
  const auto found = std::find_if(idle().rbegin(), idle().rend(), [&](const Queue& queue) {
    return queue.device() == device && queue.state().reproducible == reproducible;
  });
  const bool reuse = found != idle().rend();
  Queue queue = reuse && found->native_handle() == stream
                    ? *found
                    : Queue(device, {.stream = stream, .reproducible = reproducible});
  queue.state().wants_events = false;
  queue.state().sized_for_each_call = true;
  if (reuse) {
    queue.state().attachments.swap(found->state().attachments);
    idle().erase(std::next(found).base());
  }
  return queue;
}

}  // namespace

QueueLease::QueueLease(const Device& device, void* stream, bool reproducible)
    : queue_(take(device, stream, reproducible)), current_(*queue_.state().driver) {}

QueueLease::~QueueLease() {
  const std::scoped_lock lock(idle_mutex);
  idle().push_back(queue_);
}

bool QueueLease::capturing() const { return queue_.state().driver->capturing(); }

}  // namespace batchlas::python
