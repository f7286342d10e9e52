#include <fmt/core.h>

#include "runtime/driver_streams.hh"

namespace batchlas::runtime {

const char* const runtime_name = "HIP";

std::string gpu_backend::description() { return fmt::format("HIP {}.{}", HIP_VERSION_MAJOR, HIP_VERSION_MINOR); }

Previous enter_device(int index) noexcept {
  Previous previous{.device = index};
  if (succeeded(hipGetDevice(&previous.device))) succeeded(hipSetDevice(index));
  return previous;
}

void leave_device(Previous previous) noexcept { succeeded(hipSetDevice(previous.device)); }

MemoryLocation location_of(const void* pointer) {
  hipPointerAttribute_t attributes{};
  if (!succeeded(hipPointerGetAttributes(&attributes, pointer))) return {};
#if HIP_VERSION_MAJOR >= 6
  const hipMemoryType type = attributes.type;
#else
  const hipMemoryType type = attributes.memoryType;
#endif
  if (type == hipMemoryTypeDevice && attributes.isManaged == 0) return {.device = attributes.device};
  return {.shared_with_host = pointer != nullptr && attributes.devicePointer == pointer};
}

bool has_memory_pools(int index) {
  int supported = 0;
  return succeeded(hipDeviceGetAttribute(&supported, hipDeviceAttributeMemoryPoolsSupported, index)) && supported != 0;
}

DeviceState describe(int index) {
  hipDeviceProp_t properties{};
  gpu::throw_error(hipGetDeviceProperties(&properties, index), "describe a device");
  const std::string target = properties.gcnArchName;  // As in "gfx90a:sramecc+:xnack-".
  return {.backend = Backend::HIP,
          .model = properties.name,
          .architecture = target.substr(0, target.find(':')),
          .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
          .limits = {.width = properties.warpSize,
                     .threads = properties.maxThreadsPerBlock,
                     .shared_bytes = static_cast<int>(properties.sharedMemPerBlock),
                     .multiprocessors = properties.multiProcessorCount}};
}

std::string obstacle_to_counting(hipError_t status) {
  if (status == hipErrorNoDevice || status == hipErrorInvalidDevice) return {};
  return fmt::format("the AMD driver did not start ({}); see whether rocminfo works", hipGetErrorString(status));
}

std::string obstacle_to_using(const DeviceState& /*device*/) { return {}; }

const char* remedy_for(hipError_t status) {
  return status == hipErrorNoBinaryForGpu ? "; build BatchLAS for this card's architecture" : "";
}

}  // namespace batchlas::runtime
