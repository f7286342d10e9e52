// The primitives that are instructions of NVIDIA's cards, for CUDA and for SYCL. port.hh documents them.
#pragma once

#include "batchlas/gpu/compiler.hh"

#if __CUDA_ARCH__ < 800
#include "batchlas/gpu/port_copies.hh"
#endif

namespace batchlas::gpu::native {

inline constexpr uint32_t all_lanes = 0xFFFFFFFFU;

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

}  // namespace batchlas::gpu::native
