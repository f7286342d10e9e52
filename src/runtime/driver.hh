// What a back end provides. One driver_*.cc file implements it for the CPU, and one for the build's GPU back end.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "batchlas/buffer.hh"
#include "batchlas/devices.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::runtime {

/// A point in a stream's work.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual void wait() const = 0;
  virtual bool ready() const = 0;
  /// Seconds from `start` to this point, once both have happened. Both come from `record(true)` on one driver.
  virtual double seconds_since(const Marker& start) const = 0;
};

/// What a thread had current: a CUDA context, which may be none, or the index of a HIP device.
struct Previous {
  void* context = nullptr;
  int device = 0;
};

/// One in-order stream of work, and the memory it uses.
class BackendDriver {
 public:
  virtual ~BackendDriver() = default;

  /// Makes this driver's device the thread's current one, and returns what `restore_current` needs to undo that.
  virtual Previous make_current() const { return {}; }
  virtual void restore_current(Previous /*previous*/) const noexcept {}

  virtual void* native_handle() const { return nullptr; }
  /// What `gpu::Stream::native` holds.
  virtual void* launch_handle() { return native_handle(); }
  virtual bool is_accessible(const void* pointer) const = 0;
  /// Whether work is being recorded into a graph instead of run.
  virtual bool capturing() const { return false; }

  /// Null if memory has run out.
  virtual void* allocate(std::size_t bytes, Allocation::Release release) = 0;
  virtual void free(void* pointer, Allocation::Release release) noexcept = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* to, std::size_t bytes) = 0;

  virtual void wait() = 0;
  virtual void wait_for(const Marker& marker) = 0;
  /// May be null when not `timed` and all work is done.
  virtual std::shared_ptr<Marker> record(bool timed) = 0;
};

/// Keeps a driver's device current for launches and vendor calls. One inside another of the same driver costs nothing.
class CurrentDevice {
 public:
  explicit CurrentDevice(const BackendDriver& driver);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  const BackendDriver& driver_;
  const BackendDriver* outer_;
  Previous previous_;
};

/// Lives until the process ends, so that a `Device` is a pointer.
struct DeviceState {
  Backend backend = Backend::CPU;
  int index = 0;
  std::string name{};
  std::string model{};
  std::string architecture{};
  int64_t memory_bytes = 0;
  gpu::Limits limits{};
  bool stand_in = false;  ///< It runs the GPU kernels on a CPU, and so is never the default.
};

const DeviceState& cpu_device();
std::unique_ptr<BackendDriver> make_cpu_driver();

/// The build's GPU back end.
namespace gpu_backend {
/// Its name and version, as "CUDA 13.0", "emulator" or "none".
std::string description();
/// Empty where there is no driver.
std::vector<const DeviceState*> devices();
/// The device that a name such as "cuda:1" stands for, given as "cuda" and "1"; or null.
const DeviceState* find(std::string_view kind, std::string_view detail);
/// Whether `pointer` is known to be memory that the host cannot touch.
bool is_device_only(const void* pointer);
std::unique_ptr<BackendDriver> make_driver(const DeviceState& device, std::optional<void*> stream);
}  // namespace gpu_backend

}  // namespace batchlas::runtime
