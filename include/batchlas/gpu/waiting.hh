// Ways for some threads to wait for others without a barrier of the whole block.
#pragma once

#include "batchlas/gpu/port.hh"

#if !defined(__CUDACC__) && !defined(__HIP__) && !defined(BATCHLAS_SYCL)
#define BATCHLAS_EMULATED
#endif

namespace batchlas::gpu {

#ifdef BATCHLAS_EMULATED
namespace native {

/// Lets other threads run until `ready(closure)` holds.
void wait_until(bool (*ready)(const void*), const void* closure);
template <class Ready>
void wait_until(const Ready& ready) {
  wait_until([](const void* self) { return (*static_cast<const Ready*>(self))(); }, &ready);
}

/// Runs the grid in groups of `size` blocks, which take turns whenever one has to wait.
void emulate_together(const Stream& stream, const Grid& grid, int64_t size, ThreadBody body, const void* kernel);
template <class Kernel>
void emulate_together([[maybe_unused]] const Stream& stream, [[maybe_unused]] const Grid& grid,
                      [[maybe_unused]] int64_t size, [[maybe_unused]] const Kernel& kernel) {
#ifndef BATCHLAS_NO_GPU
  const ThreadBody body = [](const void* self, int64_t block) {
    (*static_cast<const Kernel*>(self))(Block({}, block));
  };
  emulate_together(stream, grid, size, body, &kernel);
#endif
}

}  // namespace native
#endif

/// Why no thread may wait at a `Gate`, or null. SYCL does not promise that the other threads would run meanwhile.
#if defined(BATCHLAS_SYCL) && !defined(__CUDACC__)
inline constexpr Refusal gates_refusal = "it needs threads that can wait for each other";
#else
inline constexpr Refusal gates_refusal = nullptr;
#endif

/// A barrier in shared memory, at which some threads arrive and any may wait. It opens each time that the expected
/// number have arrived, and the waiting threads then see what those wrote before. No thread may still be waiting for
/// one opening when the next takes place.
class Gate {
 public:
  /// By one thread, with a barrier before the first use.
  BATCHLAS_DEVICE void expect(int arrivals) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
#else
    arrived_ = 0;
    expected_ = arrivals;
#endif
  }

  BATCHLAS_DEVICE void arrive() {
#if __CUDA_ARCH__ >= 800
    asm volatile("{.reg .b64 state; mbarrier.arrive.shared.b64 state, [%0];}" ::"r"(address()) : "memory");
#elif defined(__CUDACC__) || defined(__HIP__)
    __threadfence_block();
    atomicAdd(&arrived_, 1);
#else
    ++arrived_;
#endif
  }

  /// Waits for opening number `turn`, of which the first is 0.
  BATCHLAS_DEVICE void await([[maybe_unused]] int turn) const {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}" ::"r"(address()),
        "r"(turn & 1)
        : "memory");
#elif __CUDA_ARCH__ >= 800
    asm volatile(
        "{.reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}" ::"r"(address()),
        "r"(turn & 1)
        : "memory");
#elif defined(BATCHLAS_EMULATED)
    native::wait_until([&] { return is_open(turn); });
#elif defined(__CUDACC__) || !defined(BATCHLAS_SYCL)
    while (!is_open(turn)) {
    }
    __threadfence_block();
#endif
  }

 private:
#if __CUDA_ARCH__ >= 800
  BATCHLAS_DEVICE uint32_t address() const { return static_cast<uint32_t>(__cvta_generic_to_shared(this)); }
#endif
  /// Like the hardware's, this knows only whether the number of openings is even.
  BATCHLAS_DEVICE bool is_open(int turn) const {
    return (*static_cast<const volatile int32_t*>(&arrived_) / expected_ + turn) % 2 == 1;
  }

  alignas(8) int32_t arrived_;
  int32_t expected_;
};

}  // namespace batchlas::gpu
