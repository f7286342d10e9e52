#include "runtime/driver_host.hh"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "runtime/text.hh"

namespace batchlas::runtime {
namespace {

class ClockMarker final : public Marker {
 public:
  void wait() const override {}
  bool ready() const override { return true; }
  double seconds_since(const Marker& start) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const ClockMarker&>(start).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

std::string processor_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
  }
  return "CPU";
}

}  // namespace

bool HostDriver::is_accessible(const void* pointer) const {
  return pointer != nullptr && !gpu_backend::is_device_only(pointer);
}

void* HostDriver::allocate(std::size_t bytes, Allocation::Release /*release*/) {
  void* pointer = nullptr;
  return posix_memalign(&pointer, 256, bytes) == 0 ? pointer : nullptr;
}

void HostDriver::free(void* pointer, Allocation::Release /*release*/) noexcept { std::free(pointer); }

void HostDriver::copy(void* to, const void* from, std::size_t bytes) { std::memmove(to, from, bytes); }

void HostDriver::zero(void* to, std::size_t bytes) { std::memset(to, 0, bytes); }

std::shared_ptr<Marker> HostDriver::record(bool timed) { return timed ? std::make_shared<ClockMarker>() : nullptr; }

const DeviceState& cpu_device() {
  static const auto& device = *new DeviceState{
      .name = "cpu", .model = processor_model(), .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return device;
}

std::unique_ptr<BackendDriver> make_cpu_driver() { return std::make_unique<HostDriver>(); }

}  // namespace batchlas::runtime
