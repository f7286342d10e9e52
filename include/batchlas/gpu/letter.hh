// Values that blocks which run at the same time pass to each other without a fence or a barrier. Each word travels
// with a stamp, so a reader knows from the word itself whether it has arrived.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

/// A `T` with a stamp beside each of its words. A stamp is never 0.
template <class T>
struct Letter {
  static constexpr int count = sizeof(T) / 4;

  uint64_t words[count];

  Letter() = default;
  BATCHLAS_DEVICE Letter(T value, uint32_t stamp) {
    const auto parts = bit_cast<Parts>(value);
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) words[i] = uint64_t{stamp} << 32 | parts.each[i];
  }

  /// 0 if every word has this stamp.
  BATCHLAS_DEVICE uint32_t differs_from(uint32_t stamp) const {
    uint32_t bits = 0;
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) bits |= static_cast<uint32_t>(words[i] >> 32) ^ stamp;
    return bits;
  }

  BATCHLAS_DEVICE T value() const {
    Parts parts;
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) parts.each[i] = static_cast<uint32_t>(words[i]);
    return bit_cast<T>(parts);
  }

 private:
  struct Parts {
    uint32_t each[count];
  };
};

/// A letter for each of 32 lanes in global memory, which starts as zeros. A letter publishes nothing but itself, and
/// may be replaced once all its readers are known to have seen it.
template <class T>
class alignas(16) LetterRow {
 public:
  BATCHLAS_DEVICE void post(int lane, const Letter<T>& letter) {
    BATCHLAS_UNROLL
    for (int plane = 0; plane < planes; ++plane) {
      uint64_t* const to = words_[plane][lane];
      const uint64_t* const from = letter.words + plane * width;
#ifdef __CUDA_ARCH__
      if constexpr (width == 1) {
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(from[0]) : "memory");
      } else {
        asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(from[0]), "l"(from[1]) : "memory");
      }
#else
      for (int i = 0; i < width; ++i) to[i] = from[i];
#endif
    }
  }

  /// A copy of what is there now.
  BATCHLAS_DEVICE Letter<T> peek(int lane) const {
    Letter<T> letter;
    BATCHLAS_UNROLL
    for (int plane = 0; plane < planes; ++plane) {
      const uint64_t* const from = words_[plane][lane];
      uint64_t* const to = letter.words + plane * width;
#ifdef __CUDA_ARCH__
      if constexpr (width == 1) {
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(to[0]) : "l"(from) : "memory");
      } else {
        asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(to[0]), "=l"(to[1]) : "l"(from) : "memory");
      }
#else
      for (int i = 0; i < width; ++i) to[i] = from[i];
#endif
    }
    return letter;
  }

 private:
  /// Each access of a warp is contiguous.
  static constexpr int width = sizeof(T) == 4 ? 1 : 2;
  static constexpr int planes = Letter<T>::count / width;

  uint64_t words_[planes][32][width];
};

/// Calls `arrived()`, which peeks at letters, until it holds.
template <class Arrived>
BATCHLAS_DEVICE void poll(const Arrived& arrived) {
#ifdef BATCHLAS_EMULATED
  if (!arrived()) native::wait_until(arrived);
#else
  while (!arrived()) {
  }
#endif
}

}  // namespace batchlas::gpu
