// The devices that a queue can run on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace batchlas {

namespace runtime {
struct DeviceState;
}

enum class Backend : uint8_t { CPU, CUDA, HIP, SYCL, Emulator };

/// "cpu", "cuda", "hip", "sycl" or "emulator".
const char* to_string(Backend backend);

class Device {
 public:
  /// Takes "cpu", or "gpu" or the build's back end ("cuda", "hip", "sycl") with an optional index, as in "cuda:1". An
  /// emulator build takes "emulator" with an optional profile, as in "emulator:order=reverse,width=64". Throws
  /// std::invalid_argument, listing the devices, if there is none such.
  explicit Device(std::string_view name);

  /// The first GPU if there is one, else the CPU. Never the emulator, or a CPU under SYCL.
  static Device default_device();
  /// The CPU, then every device of the GPU back end.
  static std::vector<Device> list();

  Backend backend() const;
  /// True for the emulator and every SYCL device too, which run the GPU kernels.
  bool is_gpu() const { return backend() != Backend::CPU; }
  int index() const;
  /// A spelling that the constructor accepts, such as "cuda:0".
  const std::string& name() const;
  /// The maker's name for the hardware.
  const std::string& model() const;
  /// The name in this device's tuned tables, such as "sm_90" or "cpu_avx2".
  std::string architecture() const;
  int64_t memory_bytes() const;
  /// Multiprocessors of a GPU, or the threads that the CPU back end uses.
  int compute_units() const;
  bool has_fp64() const;
  /// All of the above on one line.
  std::string description() const;

  bool operator==(const Device&) const = default;

  const runtime::DeviceState& state() const { return *state_; }

 private:
  explicit Device(const runtime::DeviceState& state) : state_(&state) {}

  const runtime::DeviceState* state_;
};

}  // namespace batchlas
