// What driver_streams.cc needs of CUDA or HIP. The rest is in driver_cuda.cc and driver_hip.cc.
#pragma once

#include "runtime/driver.hh"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif

namespace batchlas::runtime {

/// "CUDA" or "HIP".
extern const char* const runtime_name;

/// Clears a failure from the thread's error state, where the caller's own checks would trip over it.
inline bool succeeded(GPU(Error_t) status) noexcept {
  if (status != GPU(Success)) static_cast<void>(GPU(GetLastError)());
  return status == GPU(Success);
}

/// Makes a device the thread's current one. Going back starts no context on a device that had none.
Previous enter_device(int index) noexcept;
void leave_device(Previous previous) noexcept;

/// Where memory lies.
struct MemoryLocation {
  std::optional<int> device{};    ///< Of memory that only this device can touch.
  bool shared_with_host = false;  ///< Managed, or page-locked and mapped at the same address.
};
MemoryLocation location_of(const void* pointer);

/// Whether the device can allocate and free in stream order.
bool has_memory_pools(int index);

/// Describes a device, except for its index and its name.
DeviceState describe(int index);

/// Each gives a cause and its remedy, or nothing: for a failure to count the devices, and for a device that the kernels
/// cannot run on.
std::string obstacle_to_counting(GPU(Error_t) status);
std::string obstacle_to_using(const DeviceState& device);

/// What to do about an error, after a semicolon; or nothing.
const char* remedy_for(GPU(Error_t) status);

}  // namespace batchlas::runtime
