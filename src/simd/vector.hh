// The vector registers of the instruction set that this file is being compiled for, and small loops over them.
//
// Every header here but cpu.hh, and every cpu_*.cc file, is compiled once for each instruction set, and keeps all that
// it defines in that set's namespace. Whatever else a kernel calls must always be inlined: the linker keeps one copy of
// an inline function, and it could be the one that this processor cannot run.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "simd/cpu.hh"

/// Before a loop with a constant count, whose indices must be constants so that its arrays stay in registers.
#define BATCHLAS_STRAIGHT _Pragma("GCC unroll 16")

namespace batchlas::simd::BATCHLAS_ISA {

using namespace device;
using gpu::abs, gpu::max, gpu::min, gpu::select;

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = 16;
#endif

template <class R>
inline constexpr int vector_width = vector_bytes / sizeof(R);

template <class R, int Width>
struct VectorType {
  using Type [[gnu::vector_size(Width * sizeof(R))]] = R;
};

template <class R, int Width = vector_width<R>>
using Vector = typename VectorType<R, Width>::Type;

/// Neither this nor `write` asks for any alignment.
template <class V>
BATCHLAS_INLINE V read(const void* address) {
  V value;
  __builtin_memcpy(&value, address, sizeof(V));
  return value;
}

template <class V>
BATCHLAS_INLINE void write(void* address, V value) {
  __builtin_memcpy(address, &value, sizeof(V));
}

/// The real numbers in a scalar.
template <class T>
inline constexpr int parts = is_complex_v<T> ? 2 : 1;

/// Passes a constant to a generic lambda.
template <int Value>
struct Constant {};

template <int... Values>
struct Sequence {};

/// `Sequence<0, 1, ..., Count - 1>`.
template <int Count, int... Values>
BATCHLAS_INLINE auto sequence() {
  if constexpr (Count == 0) {
    return Sequence<Values...>{};
  } else {
    return sequence<Count - 1, Count - 1, Values...>();
  }
}

/// Calls `function(Constant<0>)` to `function(Constant<Count - 1>)`.
template <int Count, class Function>
BATCHLAS_INLINE void for_constants(const Function& function) {
  if constexpr (Count > 0) {
    for_constants<Count - 1>(function);
    function(Constant<Count - 1>{});
  }
}

template <class V>
inline constexpr int length_of = sizeof(V) / sizeof(V{}[0]);

template <class Pattern, class V, int... Index>
BATCHLAS_INLINE auto shuffle(V a, V b, Sequence<Index...>) {
  return __builtin_shufflevector(a, b, Pattern::source(Index)...);
}

/// Element i of the result is element `Pattern::source(i)` of `a` followed by `b`.
template <class Pattern, class V>
BATCHLAS_INLINE V shuffle(V a, V b) {
  return shuffle<Pattern>(a, b, sequence<length_of<V>>());
}

/// Covers `begin` to `end - 1` with calls `function(Constant<size>, first)`: of size 1 until the rest is a multiple of
/// `Size`, and then of that size.
template <int Size, class Function>
BATCHLAS_INLINE void for_blocks(int begin, int end, const Function& function) {
  int first = begin;
  for (const int rest = begin + (end - begin) % Size; first < rest; ++first) function(Constant<1>{}, first);
  for (; first < end; first += Size) function(Constant<Size>{}, first);
}

}  // namespace batchlas::simd::BATCHLAS_ISA
