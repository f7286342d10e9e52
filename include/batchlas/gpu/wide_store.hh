#pragma once

#include "batchlas/gpu/real.hh"

namespace batchlas::gpu {

/// Stores a value to shared memory if it is `wanted`, without a branch. Its size and its address are multiples of 16
/// bytes. In a plain assignment, nvcc may store its entries one by one.
template <class Value>
BATCHLAS_DEVICE void store_wide(void* to, Value value, bool wanted = true) {
#ifdef __CUDA_ARCH__
  struct Words {
    uint32_t each[sizeof(Value) / 16][4];
  };
  const auto words = bit_cast<Words>(value);
  auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  BATCHLAS_UNROLL
  for (const auto& word : words.each) {
    asm volatile("{.reg .pred p; setp.ne.s32 p, %5, 0; @p st.shared.v4.b32 [%0], {%1, %2, %3, %4};}" ::"r"(address),
                 "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3]), "r"(int{wanted})
                 : "memory");
    address += 16;
  }
#else
  if (wanted) *static_cast<Value*>(to) = value;
#endif
}

/// The same for global memory.
template <class Value>
BATCHLAS_DEVICE void store_wide_global(void* to, Value value) {
#ifdef __CUDA_ARCH__
  struct Words {
    uint4 each[sizeof(Value) / 16];
  };
  const auto words = bit_cast<Words>(value);
  BATCHLAS_UNROLL
  for (unsigned i = 0; i < sizeof(Value) / 16; ++i) __stwb(static_cast<uint4*>(to) + i, words.each[i]);
#else
  *static_cast<Value*>(to) = value;
#endif
}

}  // namespace batchlas::gpu
