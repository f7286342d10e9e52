#include "select/waiting.hh"

#include <algorithm>
#include <functional>

#include "runtime/queue_state.hh"

namespace batchlas::select {
namespace {

thread_local bool caller_waits = false;

}  // namespace

CallerWaits::CallerWaits(bool waits) : before_(std::exchange(caller_waits, waits)) {}

CallerWaits::~CallerWaits() { caller_waits = before_; }

bool may_read_results(const Context& context) {
  return !context.device().is_gpu() || (caller_waits && !context.queue().state().driver->capturing());
}

bool may_be_marked(const Context& context, const int32_t* marks, int64_t count) {
  if (context.dry() || !may_read_results(context)) return true;
  if (!context.device().is_gpu()) return std::any_of(marks, marks + count, std::identity{});
  const Queue& queue = context.queue();
  std::vector<int32_t> copy(count);
  queue.copy_bytes(copy.data(), marks, count * sizeof(int32_t));
  queue.wait();
  return std::ranges::any_of(copy, std::identity{});
}

}  // namespace batchlas::select
