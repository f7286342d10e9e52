// Values that blocks which run at the same time pass to each other without a fence or a barrier. Each word travels
// with a stamp, so a reader knows from the word itself whether it has arrived.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

namespace native {

/// One or two words of global memory, each of which is written and read whole.
template <int Count>
BATCHLAS_DEVICE void store_words(uint64_t* to, const uint64_t* from) {
#ifdef __CUDA_ARCH__
  if constexpr (Count == 1) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(from[0]) : "memory");
  } else {
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(from[0]), "l"(from[1]) : "memory");
  }
#else
  for (int i = 0; i < Count; ++i) to[i] = from[i];
#endif
}

template <int Count>
BATCHLAS_DEVICE void load_words(uint64_t* to, const uint64_t* from) {
#ifdef __CUDA_ARCH__
  if constexpr (Count == 1) {
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(to[0]) : "l"(from) : "memory");
  } else {
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(to[0]), "=l"(to[1]) : "l"(from) : "memory");
  }
#else
  for (int i = 0; i < Count; ++i) to[i] = from[i];
#endif
}

}  // namespace native

/// A `T` with a stamp beside each of its words. In global memory it starts as zeros, and a stamp is never 0. A letter
/// publishes nothing but itself, and may be replaced once all its readers are known to have seen it.
template <class T>
struct alignas(sizeof(T) == 4 ? 8 : 16) Letter {
  static constexpr int count = sizeof(T) / 4;
  /// The words of one access.
  static constexpr int width = count == 1 ? 1 : 2;

  uint64_t words[count];

  Letter() = default;
  BATCHLAS_DEVICE Letter(T value, uint32_t stamp) {
    const auto parts = bit_cast<Parts>(value);
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) words[i] = uint64_t{stamp} << 32 | parts.each[i];
  }

  BATCHLAS_DEVICE void post(T value, uint32_t stamp) { Letter(value, stamp).store(words, 1); }
  /// A copy of what is there now.
  BATCHLAS_DEVICE Letter peek() const { return load(words, 1); }

  /// The same for a letter whose accesses are `step` times their own size apart.
  BATCHLAS_DEVICE void store(uint64_t* to, int step) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < count; i += width) native::store_words<width>(to + int64_t{i} * step, words + i);
  }
  BATCHLAS_DEVICE static Letter load(const uint64_t* from, int step) {
    Letter letter;
    BATCHLAS_UNROLL
    for (int i = 0; i < count; i += width) native::load_words<width>(letter.words + i, from + int64_t{i} * step);
    return letter;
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

/// A letter for each of 32 lanes, laid out so that each access of a warp is contiguous.
template <class T>
class alignas(16) LetterRow {
 public:
  BATCHLAS_DEVICE void post(int lane, const Letter<T>& letter) { letter.store(words_ + lane * Letter<T>::width, 32); }
  BATCHLAS_DEVICE Letter<T> peek(int lane) const { return Letter<T>::load(words_ + lane * Letter<T>::width, 32); }

 private:
  uint64_t words_[32 * Letter<T>::count];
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

/// Waits until all the letters have the stamp, and reads them. Their loads are in flight together.
template <class T, int Count>
BATCHLAS_DEVICE void receive(const Letter<T>* const (&letters)[Count], uint32_t stamp, T (&values)[Count]) {
  poll([&] {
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
  });
}

}  // namespace batchlas::gpu
