// The host half of a CUDA launch. Its functions are static because a program and the library each link a CUDA runtime
// of their own, which knows only their own kernels.
#pragma once

#include "batchlas/gpu/stream.hh"

namespace batchlas::gpu {

static inline void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw_error(status, action);
}

/// Launches the `__global__` function `entry` with `*kernel` and its first block's index as arguments, in as many
/// launches as the grid needs.
static inline void launch_cuda(const Stream& stream, const Grid& grid, const void* entry, const void* kernel,
                               const cudaLaunchAttribute* attribute = nullptr) {
  constexpr int64_t most_blocks = 0x7FFFFFFF;
  if (grid.shared_bytes > 48 * 1024) {
    // Always the device's limit: threads that launch one kernel with different sizes must not lower it on each other.
    check_cuda(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, stream.limits.shared_bytes),
               "raise a kernel's shared memory");
  }
  for (int64_t first = 0; first < grid.blocks; first += most_blocks) {
    const auto blocks = static_cast<unsigned>(grid.blocks - first < most_blocks ? grid.blocks - first : most_blocks);
    const cudaLaunchConfig_t config{.gridDim = dim3(blocks),
                                    .blockDim = dim3(grid.threads),
                                    .dynamicSmemBytes = static_cast<size_t>(grid.shared_bytes),
                                    .stream = static_cast<cudaStream_t>(stream.native),
                                    .attrs = const_cast<cudaLaunchAttribute*>(attribute),
                                    .numAttrs = attribute == nullptr ? 0U : 1U};
    void* arguments[] = {const_cast<void*>(kernel), &first};
    check_cuda(cudaLaunchKernelExC(&config, entry, arguments), "launch a kernel");
  }
}

}  // namespace batchlas::gpu
