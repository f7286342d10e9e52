#include "batchlas/queue.hh"

#include "batchlas/errors.hh"
#include "runtime/queue_state.hh"
#include "runtime/settings.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

thread_local const runtime::BackendDriver* current_driver = nullptr;

}  // namespace

runtime::CurrentDevice::CurrentDevice(const BackendDriver& driver)
    : driver_(driver), outer_(std::exchange(current_driver, &driver)) {
  if (outer_ != &driver) previous_ = driver.make_current();
}

runtime::CurrentDevice::~CurrentDevice() {
  if (outer_ != &driver_) driver_.restore_current(previous_);
  current_driver = outer_;
}

void Event::wait() const {
  if (marker_) marker_->wait();
}

bool Event::ready() const { return !marker_ || marker_->ready(); }

Queue::Queue(const Device& device, const QueueOptions& options) {
  if (options.stream.value_or(nullptr) != nullptr && (!device.is_gpu() || device.backend() == Backend::Emulator)) {
    runtime::reject("Queue: a stream was given, but {} has no streams", device.name());
  }
  const std::shared_ptr<runtime::BackendDriver> driver =
      device.is_gpu() ? runtime::gpu_backend::make_driver(device.state(), options.stream) : runtime::make_cpu_driver();
  state_ = std::make_shared<runtime::QueueState>(runtime::QueueState{
      .device = device, .reproducible = options.reproducible, .driver = driver, .arena = {driver, device.name()}});
}

const Device& Queue::device() const { return state_->device; }

void* Queue::native_handle() const { return state_->driver->native_handle(); }

bool Queue::reproducible() const { return state_->reproducible || runtime::settings().reproducible; }

bool Queue::is_device_accessible(const void* pointer) const {
  const runtime::CurrentDevice current(*state_->driver);
  return state_->driver->is_accessible(pointer);
}

void Queue::wait() const { state_->driver->wait(); }

void Queue::wait_for(const Event& event) const {
  if (event.marker() != nullptr) state_->driver->wait_for(*event.marker());
}

Event Queue::record() const { return Event(state_->driver->record(false)); }

void Queue::copy_bytes(void* to, const void* from, std::size_t bytes) const {
  if (bytes > 0) state_->driver->copy(to, from, bytes);
}

void Queue::zero_bytes(void* to, std::size_t bytes) const {
  if (bytes > 0) state_->driver->zero(to, bytes);
}

WorkspaceLease Queue::workspace(std::size_t bytes) const {
  // A host that overcommits would grant more than it has, and kill the process later.
  if (std::cmp_greater(bytes, device().memory_bytes())) throw OutOfMemory(bytes, device().name().c_str());
  return state_->arena.lease(bytes);
}

std::size_t Queue::workspace_capacity() const { return state_->arena.capacity(); }

void Queue::trim_workspace() const { state_->arena.trim(); }

}  // namespace batchlas
