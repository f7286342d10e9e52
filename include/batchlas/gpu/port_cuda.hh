// The port's primitives in CUDA. port.hh documents them.
#pragma once

#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/launch_cuda.hh"

#if __CUDA_ARCH__ < 800
#include "batchlas/gpu/port_copies.hh"
#endif

namespace batchlas::gpu::native {

using LaneMask = uint32_t;
inline constexpr LaneMask all_lanes = 0xFFFFFFFFU;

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

#if __CUDA_ARCH__ >= 800
#define BATCHLAS_NATIVE_MAX_OF_32
BATCHLAS_DEVICE uint32_t max_of_32(uint32_t word) { return __reduce_max_sync(all_lanes, word); }

template <int Bytes>
BATCHLAS_DEVICE void start_copy(void* to, const void* from) {
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(Bytes) : "memory");
  }
}
template <int Bytes>
BATCHLAS_DEVICE void start_copy_if(bool wanted, void* to, const void* from) {
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  asm volatile("{.reg .pred p; setp.ne.s32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], %2;}" ::"r"(address),
               "l"(from), "n"(Bytes), "r"(int{wanted})
               : "memory");
}
BATCHLAS_DEVICE void close_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Pending>
BATCHLAS_DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}
BATCHLAS_DEVICE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#endif

BATCHLAS_DEVICE void prefetch([[maybe_unused]] const void* from, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
  const auto address = reinterpret_cast<uintptr_t>(from);
  const auto skipped = static_cast<int>(-address % 16);
  const int size = (bytes - skipped) & -16;
  if (size > 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address + skipped), "r"(size));
#endif
}

template <class Kernel>
inline constexpr int resident_blocks = [] {
  int registers = 0;
  if constexpr (requires { Kernel::max_registers; }) registers = Kernel::max_registers;
  return registers == 0 ? 1 : 65536 / (registers * Kernel::max_threads);
}();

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
