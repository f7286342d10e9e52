// Values that blocks which run at the same time pass to each other without a fence or a barrier. Each word travels
// with a stamp, so a reader knows from the word itself whether it has arrived.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

/// A `T` in global memory or in a cluster's shared memory, which starts as zeros. A stamp is never 0. A letter
/// publishes nothing but itself, and may be posted again once all its readers are known to have seen it.
template <class T>
class alignas(sizeof(T) == 4 ? 8 : 16) Letter {
 public:
  BATCHLAS_DEVICE void post(T value, uint32_t stamp) {
    const auto parts = bit_cast<Parts>(value);
    Letter sent;
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) sent.words_[i] = uint64_t{stamp} << 32 | parts.each[i];
#ifdef __CUDA_ARCH__
    if constexpr (count == 1)
      asm volatile("st.relaxed.gpu.u64 [%0], %1;" ::"l"(words_), "l"(sent.words_[0]) : "memory");
    BATCHLAS_UNROLL
    for (int i = 0; i + 1 < count; i += 2) {
      asm volatile("st.relaxed.gpu.v2.u64 [%0], {%1, %2};" ::"l"(words_ + i), "l"(sent.words_[i]),
                   "l"(sent.words_[i + 1])
                   : "memory");
    }
#else
    *this = sent;
#endif
  }

  /// A copy of what is there now.
  BATCHLAS_DEVICE Letter peek() const {
#ifdef __CUDA_ARCH__
    Letter seen;
    if constexpr (count == 1)
      asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(seen.words_[0]) : "l"(words_) : "memory");
    BATCHLAS_UNROLL
    for (int i = 0; i + 1 < count; i += 2) {
      asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];"
                   : "=l"(seen.words_[i]), "=l"(seen.words_[i + 1])
                   : "l"(words_ + i)
                   : "memory");
    }
    return seen;
#else
    return *this;
#endif
  }

  /// 0 if the whole of a copy has this stamp.
  BATCHLAS_DEVICE uint32_t differs_from(uint32_t stamp) const {
    uint32_t bits = 0;
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) bits |= static_cast<uint32_t>(words_[i] >> 32) ^ stamp;
    return bits;
  }

  BATCHLAS_DEVICE T value() const {
    Parts parts;
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) parts.each[i] = static_cast<uint32_t>(words_[i]);
    return bit_cast<T>(parts);
  }

 private:
  static constexpr int count = sizeof(T) / 4;
  struct Parts {
    uint32_t each[count];
  };

  uint64_t words_[count];
};

/// Waits until all the letters have the stamp, and reads them. Their loads are in flight together.
template <class T, int Count>
BATCHLAS_DEVICE void receive(const Letter<T>* const (&letters)[Count], uint32_t stamp, T (&values)[Count]) {
  const auto arrived = [&] {
    Letter<T> seen[Count];
    BATCHLAS_UNROLL
    for (int i = 0; i < Count; ++i) seen[i] = letters[i]->peek();
    uint32_t missing = 0;
    BATCHLAS_UNROLL
    for (int i = 0; i < Count; ++i) {
      missing |= seen[i].differs_from(stamp);
      values[i] = seen[i].value();
    }
    return missing == 0;
  };
#ifdef BATCHLAS_EMULATED
  if (!arrived()) native::wait_until(arrived);
#else
  while (!arrived()) {
  }
#endif
}

}  // namespace batchlas::gpu
