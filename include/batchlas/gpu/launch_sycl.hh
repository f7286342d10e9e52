// The host half of a SYCL launch.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "batchlas/errors.hh"
#include "batchlas/gpu/compiler.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::gpu::native {

inline sycl::queue& queue_of(const Stream& stream) { return *static_cast<sycl::queue*>(stream.native); }

[[noreturn]] inline void throw_failure(const char* action, const char* reason) {
  throw DeviceError(std::string("SYCL could not ") + action + ": " + reason);
}

/// Runs `work()`, and throws SYCL's exceptions as DeviceError.
template <class Work>
auto checked(const char* action, const Work& work) {
  try {
    return work();
  } catch (const sycl::exception& error) {
    throw_failure(action, error.what());
  }
}

/// What `ask(stream)` gave the first time on the stream's device.
inline int remembered(const Stream& stream, int (*ask)(const Stream&)) {
  static std::mutex mutex;
  static auto& answers = *new std::unordered_map<sycl::device, std::unordered_map<decltype(ask), int>>;
  const std::scoped_lock lock(mutex);
  auto& known = answers[queue_of(stream).get_device()];
  if (const auto found = known.find(ask); found != known.end()) return found->second;
  return known[ask] = checked("prepare a kernel", [&] { return ask(stream); });
}

/// The most local memory of a block. AdaptiveCpp tells only what a kernel has on NVIDIA's cards without asking for
/// more.
inline std::size_t shared_bytes_of(const sycl::device& device) {
#ifdef __CUDACC__
  if (device.get_backend() == sycl::backend::cuda) {
    int bytes = 0;
    const int index = sycl::get_native<sycl::backend::cuda>(device);
    if (cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, index) == cudaSuccess) return bytes;
  }
#endif
  return device.get_info<sycl::info::device::local_mem_size>();
}

#ifdef __CUDACC__
/// Lets the function `wrapper` have all of a block's shared memory, which AdaptiveCpp does not, and returns the most
/// threads of its blocks.
inline int prepare_for_nvidia(const Stream& stream, const void* wrapper) {
  int before = 0;
  cudaFuncAttributes attributes{};
  cudaError_t status = cudaGetDevice(&before);
  if (status == cudaSuccess)
    status = cudaSetDevice(sycl::get_native<sycl::backend::cuda>(queue_of(stream).get_device()));
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, wrapper);
  if (status == cudaSuccess) {
    status = cudaFuncSetAttribute(wrapper, cudaFuncAttributeMaxDynamicSharedMemorySize, stream.limits.shared_bytes);
  }
  cudaSetDevice(before);
  if (status != cudaSuccess) throw_failure("prepare a kernel", cudaGetErrorString(status));
  return attributes.maxThreadsPerBlock;
}
#endif

/// The most threads of a block of the kernel whose function object is `Function`, or 0 if the device cannot run it.
template <class Function>
int ask_most_threads(const Stream& stream) {
#ifdef __CUDACC__
  const auto wrapper = hipsycl::glue::hiplike_dispatch::parallel_for_ndrange_kernel<__acpp_unnamed_kernel, Function, 1>;
  return prepare_for_nvidia(stream, reinterpret_cast<const void*>(wrapper));
#elif defined(__ACPP__)
  return stream.limits.threads;  // It has no kernel bundles to ask.
#else
  const sycl::device device = queue_of(stream).get_device();
  const sycl::kernel_id id = sycl::get_kernel_id<Function>();
  if (!sycl::is_compatible({id}, device)) return 0;
  const sycl::kernel kernel =
      sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue_of(stream).get_context(), {device}, {id})
          .get_kernel(id);
  return static_cast<int>(kernel.get_info<sycl::info::kernel_device_specific::work_group_size>(device));
#endif
}

}  // namespace batchlas::gpu::native
