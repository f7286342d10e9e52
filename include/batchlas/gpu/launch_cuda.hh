// The host half of a CUDA launch.
#pragma once

#include "batchlas/gpu/stream.hh"

namespace batchlas::gpu {

/// Launches the `__global__` function `entry` with `*kernel` and its first block's index as arguments, in as many
/// launches as the grid needs. It is static because a program and the library each link a CUDA runtime of their own,
/// which knows only their own kernels.
static inline void launch_cuda(const Stream& stream, const Grid& grid, const void* entry, const void* kernel) {
  constexpr int64_t most_blocks = 0x7FFFFFFF;
  const auto check = [](cudaError_t status, const char* action) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    throw_error(status, action);
  };
  if (grid.shared_bytes > 48 * 1024) {
    // Always the device's limit: threads that launch one kernel with different sizes must not lower it on each other.
    check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, stream.limits.shared_bytes),
          "raise a kernel's shared memory");
  }
  for (int64_t first = 0; first < grid.blocks; first += most_blocks) {
    const auto blocks = static_cast<unsigned>(grid.blocks - first < most_blocks ? grid.blocks - first : most_blocks);
    void* arguments[] = {const_cast<void*>(kernel), &first};
    check(cudaLaunchKernel(entry, dim3(blocks), dim3(grid.threads), arguments, grid.shared_bytes,
                           static_cast<cudaStream_t>(stream.native)),
          "launch a kernel");
  }
}

}  // namespace batchlas::gpu
