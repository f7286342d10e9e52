// The port's primitives in HIP, for AMD devices. port.hh documents them.
#pragma once

#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/port_copies.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::gpu::native {

using LaneMask = uint64_t;

struct Thread {
  BATCHLAS_DEVICE static int width() { return warpSize; }
  BATCHLAS_DEVICE static int index() { return static_cast<int>(threadIdx.x); }
  BATCHLAS_DEVICE static int count() { return static_cast<int>(blockDim.x); }

  BATCHLAS_DEVICE static void* shared() {
    extern __shared__ __attribute__((aligned(16))) unsigned char bytes[];
    return bytes;
  }

  BATCHLAS_DEVICE static void sync_block(int /*line*/) { __syncthreads(); }
  /// A wavefront runs in lockstep, so this only has to stop the compiler and the memory system from reordering
  /// accesses.
  BATCHLAS_DEVICE static void sync_subgroup(int /*line*/) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
  BATCHLAS_DEVICE static LaneMask ballot(bool vote) { return __ballot(vote); }
  BATCHLAS_DEVICE static bool any(bool vote) { return ballot(vote) != 0; }

  template <int Lanes>
  BATCHLAS_DEVICE static uint32_t shuffle(uint32_t word, int lane) {
    return __shfl(word, lane & (Lanes - 1), Lanes);
  }
  BATCHLAS_DEVICE static uint32_t shuffle_xor(uint32_t word, int mask) { return __shfl_xor(word, mask); }
};

BATCHLAS_DEVICE void prefetch(const void* /*from*/, int /*bytes*/) {}

template <class Block, class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads) entry(const Kernel kernel, int64_t first) {
  kernel(Block({}, first + blockIdx.x));
}

/// A launch counts its threads in 32 bits.
template <class Block, class Kernel>
void launch(const Stream& stream, const Grid& grid, const Kernel& kernel) {
  const int64_t most_blocks = 0x7FFFFFFF / grid.threads;
  for (int64_t first = 0; first < grid.blocks; first += most_blocks) {
    const auto blocks = static_cast<unsigned>(grid.blocks - first < most_blocks ? grid.blocks - first : most_blocks);
    void* arguments[] = {const_cast<Kernel*>(&kernel), &first};
    throw_error(hipLaunchKernel(reinterpret_cast<const void*>(entry<Block, Kernel>), dim3(blocks), dim3(grid.threads),
                                arguments, grid.shared_bytes, static_cast<hipStream_t>(stream.native)),
                "launch a kernel");
  }
}

}  // namespace batchlas::gpu::native
