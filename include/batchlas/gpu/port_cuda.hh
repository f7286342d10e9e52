// The port's primitives in CUDA. port.hh documents them.
#pragma once

#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/launch_cuda.hh"
#include "batchlas/gpu/port_ptx.hh"
#include "batchlas/gpu/residency.hh"

namespace batchlas::gpu::native {

using LaneMask = uint32_t;

struct Thread {
  BATCHLAS_DEVICE static int width() { return 32; }
  BATCHLAS_DEVICE static int index() { return static_cast<int>(threadIdx.x); }
  BATCHLAS_DEVICE static int count() { return static_cast<int>(blockDim.x); }

  BATCHLAS_DEVICE static void* shared() {
    extern __shared__ __align__(16) unsigned char bytes[];
    return bytes;
  }

  BATCHLAS_DEVICE static void sync_block(int /*line*/) { __syncthreads(); }
  BATCHLAS_DEVICE static void sync_subgroup(int /*line*/) { __syncwarp(); }
  BATCHLAS_DEVICE static LaneMask ballot(bool vote) { return __ballot_sync(all_lanes, vote); }
  BATCHLAS_DEVICE static bool any(bool vote) { return ballot(vote) != 0; }

  template <int Lanes>
  BATCHLAS_DEVICE static uint32_t shuffle(uint32_t word, int lane) {
    return __shfl_sync(all_lanes, word, lane, Lanes);
  }
  BATCHLAS_DEVICE static uint32_t shuffle_xor(uint32_t word, int mask) {
    return __shfl_xor_sync(all_lanes, word, mask);
  }
};

template <class Block, class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads, resident_blocks<Kernel>)
    entry(const __grid_constant__ Kernel kernel, int64_t first) {
  kernel(Block({}, first + blockIdx.x));
}

template <class Block, class Kernel>
void launch(const Stream& stream, const Grid& grid, const Kernel& kernel) {
  static_assert(resident_blocks<Kernel> >= 1, "a block needs more registers than a multiprocessor has");
  launch_cuda(stream, grid, reinterpret_cast<const void*>(entry<Block, Kernel>), &kernel);
}

}  // namespace batchlas::gpu::native
