// Launches of users' own kernels.
#include "runtime/queue_state.hh"
#include "runtime/text.hh"

namespace batchlas::gpu {

Limits limits_of(const Queue& queue) {
  if (!queue.device().is_gpu()) runtime::reject("launch: the queue is on the CPU, which runs no GPU kernels");
  return queue.device().state().limits;
}

void submit(const Queue& queue, Refusal (*launch)(const Stream&, const void*), const void* closure) {
  runtime::BackendDriver& driver = *queue.state().driver;
  const runtime::CurrentDevice current(driver);
  if (const Refusal refusal = launch({driver.launch_handle(), limits_of(queue)}, closure)) {
    runtime::reject("launch: on {}, {}", queue.device().name(), refusal);
  }
}

}  // namespace batchlas::gpu
