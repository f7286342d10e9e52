// Writes to the shared memory of another block of a cluster, for which only the receiver waits. That takes a fraction
// of the time of the cluster's barrier, which also orders global memory.
#pragma once

#include "batchlas/gpu/cluster.hh"

namespace batchlas::gpu {

/// Counts the bytes that reach a block in one turn. It lies in shared memory, at the same place in every block of a
/// cluster of two or more. Nothing may be sent for a turn until the receiver's threads have awaited the one before.
class Mailbox {
 public:
  /// By one thread, with a barrier of the cluster before the first use.
  BATCHLAS_DEVICE void open() {
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(this)) : "memory");
#else
    turns_ = owed_ = 0;
#endif
  }

  /// By one thread in each turn, before or after the bytes arrive.
  BATCHLAS_DEVICE void expect(int bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(this)), "r"(bytes) : "memory");
#else
    owe(bytes);
#endif
  }

  /// Writes 4, 8 or 16 bytes to block `rank`'s counterpart of `place`, and counts them in its counterpart of this.
  template <class T>
  BATCHLAS_DEVICE void send(int rank, T& place, const T& value) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8 || sizeof(T) == 16);
#if __CUDA_ARCH__ >= 900
    uint32_t to = address_of(&place);
    uint32_t count = address_of(this);
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(to) : "r"(rank));
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(count) : "r"(rank));
    if constexpr (sizeof(T) == 4) {
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(to),
                   "r"(bit_cast<uint32_t>(value)), "r"(count)
                   : "memory");
    } else if constexpr (sizeof(T) == 8) {
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(to),
                   "l"(bit_cast<uint64_t>(value)), "r"(count)
                   : "memory");
    } else {
      const auto words = bit_cast<uint4>(value);
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
          "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(count)
          : "memory");
    }
#else
    *Cluster::of(rank, &place) = value;
    Cluster::of(rank, this)->owe(-int{sizeof(T)});
#endif
  }

  /// Waits for the bytes of turn number `turn`, of which the first is 0.
  BATCHLAS_DEVICE void await([[maybe_unused]] int turn) const {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{.reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1; @!p bra again;}" ::"r"(
            address_of(this)),
        "r"(turn & 1)
        : "memory");
#elif defined(BATCHLAS_EMULATED)
    native::wait_until([&] { return (turns_ + turn) % 2 == 1; });
#endif
  }

 private:
#if __CUDA_ARCH__ >= 900
  BATCHLAS_DEVICE static uint32_t address_of(const void* place) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(place));
  }
#endif
  BATCHLAS_DEVICE void owe(int bytes) {
    owed_ += bytes;
    if (owed_ == 0) ++turns_;
  }

  alignas(8) int32_t turns_;
  int32_t owed_;
};

}  // namespace batchlas::gpu
