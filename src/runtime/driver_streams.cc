// The driver of CUDA and of HIP, whose runtimes differ in little but their prefix.
#include "runtime/driver_streams.hh"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <mutex>

#include "batchlas/errors.hh"
#include "runtime/driver.hh"
#include "runtime/obstacles.hh"
#include "runtime/text.hh"

namespace batchlas::runtime {
namespace {

void check(GPU(Error_t) status, const char* action) {
  if (succeeded(status)) return;
  throw DeviceError(
      fmt::format("{} could not {}: {}{}", runtime_name, action, GPU(GetErrorString)(status), remedy_for(status)));
}

/// The device of the newest GPU queue. Until there is one, CPU queues ask the runtime nothing, and so never start it.
std::atomic<int> device_in_use = -1;

/// Nearly every function of the runtime starts a context on the current device, so each is called under one of these.
class OnDevice {
 public:
  explicit OnDevice(int index) : previous_(enter_device(index)) {}
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { leave_device(previous_); }

 private:
  Previous previous_;
};

/// Events cost more to create than to record, so a driver reuses them. Markers may die on any thread.
class EventPool {
 public:
  explicit EventPool(int device) : device_(device) {}
  EventPool(const EventPool&) = delete;
  EventPool& operator=(const EventPool&) = delete;
  ~EventPool() {
    if (created_ == 0) return;
    const OnDevice current(device_);
    for (const auto& events : idle_) {
      for (GPU(Event_t) event : events) succeeded(GPU(EventDestroy)(event));
    }
  }

  int device() const { return device_; }

  GPU(Event_t) take(bool timed) {
    const std::scoped_lock lock(mutex_);
    auto& events = idle_[timed ? 1 : 0];
    GPU(Event_t) event = nullptr;
    if (events.empty()) {
      // Room for every event, as `give_back` is called by destructors.
      if (events.capacity() <= created_) events.reserve(2 * created_ + 8);
      ++created_;
      check(GPU(EventCreateWithFlags)(&event, timed ? GPU(EventDefault) : GPU(EventDisableTiming)), "create an event");
    } else {
      event = events.back();
      events.pop_back();
    }
    return event;
  }

  void give_back(GPU(Event_t) event, bool timed) {
    const std::scoped_lock lock(mutex_);
    idle_[timed ? 1 : 0].push_back(event);
  }

 private:
  int device_;
  std::mutex mutex_;
  std::array<std::vector<GPU(Event_t)>, 2> idle_;
  std::size_t created_ = 0;
};

class EventMarker final : public Marker {
 public:
  EventMarker(std::shared_ptr<EventPool> pool, bool timed)
      : pool_(std::move(pool)), event_(pool_->take(timed)), timed_(timed) {}
  EventMarker(const EventMarker&) = delete;
  EventMarker& operator=(const EventMarker&) = delete;
  ~EventMarker() override { pool_->give_back(event_, timed_); }

  void wait() const override {
    const OnDevice current(pool_->device());
    check(GPU(EventSynchronize)(event_), "finish the queued work");
  }

  bool ready() const override {
    const OnDevice current(pool_->device());
    const GPU(Error_t) status = GPU(EventQuery)(event_);
    if (status != GPU(ErrorNotReady)) check(status, "query an event");
    return succeeded(status);
  }

  double seconds_since(const Marker& start) const override {
    const OnDevice current(pool_->device());
    float milliseconds = 0;
    wait();
    check(GPU(EventElapsedTime)(&milliseconds, dynamic_cast<const EventMarker&>(start).event_, event_), "time events");
    return milliseconds * 1e-3;
  }

  GPU(Event_t) event() const { return event_; }

 private:
  std::shared_ptr<EventPool> pool_;
  GPU(Event_t) event_;
  bool timed_;
};

class StreamDriver final : public BackendDriver {
 public:
  StreamDriver(int device, std::optional<void*> stream)
      : device_(device),
        stream_(static_cast<GPU(Stream_t)>(stream.value_or(nullptr))),
        owns_stream_(!stream),
        has_pools_(has_memory_pools(device)) {
    const CurrentDevice current(*this);
    if (owns_stream_) check(GPU(StreamCreate)(&stream_), "create a stream");
    device_in_use = device;
  }
  StreamDriver(const StreamDriver&) = delete;
  StreamDriver& operator=(const StreamDriver&) = delete;
  ~StreamDriver() override {
    if (!owns_stream_) return;
    const OnDevice current(device_);
    succeeded(GPU(StreamDestroy)(stream_));
  }

  Previous make_current() const override { return enter_device(device_); }
  void restore_current(Previous previous) const noexcept override { leave_device(previous); }

  void* native_handle() const override { return stream_; }

  bool is_accessible(const void* pointer) const override {
    const MemoryLocation location = location_of(pointer);
    return location.device ? *location.device == device_ : location.shared_with_host;
  }

  bool capturing() const override {
    const CurrentDevice current(*this);
    GPU(StreamCaptureStatus) status = GPU(StreamCaptureStatusNone);
    check(GPU(StreamIsCapturing)(stream_, &status), "query the stream");
    return status != GPU(StreamCaptureStatusNone);
  }

  void* allocate(std::size_t bytes, Allocation::Release release) override {
    const CurrentDevice current(*this);
    void* pointer = nullptr;
    const GPU(Error_t) status = has_pools_ && release == Allocation::Release::InStreamOrder
                                    ? GPU(MallocAsync)(&pointer, bytes, stream_)
                                    : GPU(Malloc)(&pointer, bytes);
    if (status != GPU(ErrorMemoryAllocation)) check(status, "allocate memory");
    return succeeded(status) ? pointer : nullptr;
  }

  void free(void* pointer, Allocation::Release release) noexcept override {
    const CurrentDevice current(*this);
    succeeded(has_pools_ && release == Allocation::Release::InStreamOrder ? GPU(FreeAsync)(pointer, stream_)
                                                                          : GPU(Free)(pointer));
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const CurrentDevice current(*this);
    check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), stream_), "copy memory");
  }

  void zero(void* to, std::size_t bytes) override {
    const CurrentDevice current(*this);
    check(GPU(MemsetAsync)(to, 0, bytes, stream_), "clear memory");
  }

  void wait() override {
    const CurrentDevice current(*this);
    check(GPU(StreamSynchronize)(stream_), "finish the queued work");
  }

  void wait_for(const Marker& marker) override {
    const CurrentDevice current(*this);
    // Every other kind of marker has already happened.
    if (const auto* other = dynamic_cast<const EventMarker*>(&marker)) {
      check(GPU(StreamWaitEvent)(stream_, other->event(), 0), "wait for an event");
    }
  }

  std::shared_ptr<Marker> record(bool timed) override {
    const CurrentDevice current(*this);
    auto marker = std::make_shared<EventMarker>(events_, timed);
    check(GPU(EventRecord)(marker->event(), stream_), "record an event");
    return marker;
  }

 private:
  int device_;
  GPU(Stream_t) stream_;
  bool owns_stream_;
  bool has_pools_;  ///< Without them, as on some virtual GPUs, freeing waits for the device.
  std::shared_ptr<EventPool> events_ = std::make_shared<EventPool>(device_);
};

std::vector<const DeviceState*> discover() {
  int count = 0;
  if (const GPU(Error_t) status = GPU(GetDeviceCount)(&count); !succeeded(status)) {
    if (std::string obstacle = obstacle_to_counting(status); !obstacle.empty()) add_obstacle(std::move(obstacle));
    return {};
  }
  std::vector<const DeviceState*> found;
  for (int index = 0; index < count; ++index) {
    DeviceState device = describe(index);
    device.index = index;
    device.name = fmt::format("{}:{}", to_string(device.backend), index);
    std::string obstacle = obstacle_to_using(device);
    obstacle.empty() ? found.push_back(new DeviceState(device)) : add_obstacle(std::move(obstacle));
  }
  return found;
}

}  // namespace

std::vector<const DeviceState*> gpu_backend::devices() {
  static const auto& found = *new std::vector(discover());
  return found;
}

const DeviceState* gpu_backend::find(std::string_view kind, std::string_view detail) {
  if (kind != fold(runtime_name) && kind != "gpu") return nullptr;
  for (const DeviceState* device : devices()) {
    if (detail.empty() || parse_number<int>(detail) == device->index) return device;
  }
  return nullptr;
}

bool gpu_backend::is_device_only(const void* pointer) {
  const int device = device_in_use;
  if (device < 0) return false;
  const OnDevice current(device);
  return location_of(pointer).device.has_value();
}

std::unique_ptr<BackendDriver> gpu_backend::make_driver(const DeviceState& device, std::optional<void*> stream) {
  return std::make_unique<StreamDriver>(device.index, stream);
}

}  // namespace batchlas::runtime

void batchlas::gpu::throw_error(int status, const char* action) {
  runtime::check(static_cast<GPU(Error_t)>(status), action);
}
