#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include "runtime/driver_streams.hh"
#include "runtime/host_memory.hh"
#include "runtime/obstacles.hh"

namespace batchlas::runtime {
namespace {

/// The driver's library is not linked, so that this one loads where there is none.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  succeeded(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
#else
  succeeded(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault));
#endif
  return reinterpret_cast<Function*>(function);
}

/// It is 0 without a driver. The runtime's own function says so too of one that is too old for it to load.
int driver_version() {
  int version = 0;
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* const function = driver == nullptr ? nullptr : dlsym(driver, "cuDriverGetVersion");
  if (function != nullptr) reinterpret_cast<decltype(&cuDriverGetVersion)>(function)(&version);
  return version;
}

}  // namespace

const char* const runtime_name = "CUDA";

std::string gpu_backend::description() {
  return fmt::format("CUDA {}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

// The runtime's cudaGetDevice says 0 for a thread with no context, and cudaSetDevice(0) would then start one.
Previous enter_device(int index) noexcept {
  static auto* const get_context = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  get_context(&context);
  succeeded(cudaSetDevice(index));
  return {.context = context};
}

void leave_device(Previous previous) noexcept {
  static auto* const set_context = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  set_context(static_cast<CUcontext>(previous.context));
}

MemoryLocation location_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  if (!succeeded(cudaPointerGetAttributes(&attributes, pointer))) return {};
  if (attributes.type == cudaMemoryTypeDevice) return {.device = attributes.device};
  return {.shared_with_host = attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == pointer};
}

void* allocate_for_downloads(std::size_t bytes) {
  void* memory = nullptr;
  return succeeded(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable)) ? memory : operator new(bytes);
}

bool has_memory_pools(int index) {
  int supported = 0;
  return succeeded(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, index)) && supported != 0;
}

DeviceState describe(int index) {
  cudaDeviceProp properties{};
  gpu::throw_error(cudaGetDeviceProperties(&properties, index), "describe a device");
  return {.backend = Backend::CUDA,
          .model = properties.name,
          .architecture = fmt::format("sm_{}{}", properties.major, properties.minor),
          .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
          .limits = {.width = properties.warpSize,
                     .threads = properties.maxThreadsPerBlock,
                     .shared_bytes = static_cast<int>(properties.sharedMemPerBlockOptin),
                     .multiprocessors = properties.multiProcessorCount}};
}

std::string obstacle_to_counting(cudaError_t status) {
  if (status == cudaErrorNoDevice || status == cudaErrorStubLibrary) return {};
  if (status == cudaErrorInsufficientDriver) return driver_obstacle(driver_version(), CUDART_VERSION);
  return fmt::format("the NVIDIA driver did not start ({}); see whether nvidia-smi works, and restart after an update",
                     cudaGetErrorString(status));
}

std::string obstacle_to_using(const DeviceState& device) {
  const int architecture = std::stoi(device.architecture.substr(std::size("sm_") - 1));
  return card_obstacle(fmt::format("{} ({})", device.name, device.model), architecture, BATCHLAS_LEAST_ARCHITECTURE);
}

const char* remedy_for(cudaError_t status) {
  if (status == cudaErrorNoKernelImageForDevice)
    return "; build BatchLAS on a machine with this card, or set CUDAARCHS";
  if (status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilerNotFound)
    return "; update the NVIDIA driver, which compiles the kernels for this card, or build BatchLAS for the card";
  return "";
}

}  // namespace batchlas::runtime
