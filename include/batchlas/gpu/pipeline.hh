// Stages of shared memory that some warps fill and others use, and the copies that fill them.
#pragma once

#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

/// False in those of nvcc's passes whose code cannot run a warpgroup's kernel, and which need not spend time on one.
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
inline constexpr bool compiles_warpgroups = false;
#else
inline constexpr bool compiles_warpgroups = true;
#endif

/// Whether the tensor cores multiply doubles about as fast as floats that are split for them.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || defined(BATCHLAS_EMULATED)
inline constexpr bool has_fast_doubles = true;
#else
inline constexpr bool has_fast_doubles = false;
#endif

/// As `Block::start_copy`, but only the first `given` bytes are read, and zeros follow them.
template <int Bytes>
BATCHLAS_DEVICE void start_padded_copy(void* to, const void* from, int given) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(given) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from), "n"(Bytes), "r"(given)
                 : "memory");
  }
#else
  for (int at = 0; at < Bytes; at += 4) {
    char* const word = static_cast<char*>(to) + at;
    if (at < given) native::start_copy<4>(word, static_cast<const char*>(from) + at);
    if (at >= given) __builtin_memset(word, 0, 4);
  }
#endif
}

/// Stores to global memory if `wanted`, without a branch.
template <class T>
BATCHLAS_DEVICE void store_if(bool wanted, T* to, T value) {
#ifdef __CUDA_ARCH__
  BATCHLAS_UNROLL
  for (int part = 0; part < (is_complex_v<T> ? 2 : 1); ++part) {
    const auto* const address = reinterpret_cast<RealOf<T>*>(to) + part;
    const RealOf<T> x = part == 0 ? real(value) : imag(value);
    if constexpr (sizeof(x) == 4) {
      asm volatile("{.reg .pred p; setp.ne.s32 p, %2, 0; @p st.global.f32 [%0], %1;}" ::"l"(address), "f"(x),
                   "r"(int{wanted})
                   : "memory");
    } else {
      asm volatile("{.reg .pred p; setp.ne.s32 p, %2, 0; @p st.global.f64 [%0], %1;}" ::"l"(address), "d"(x),
                   "r"(int{wanted})
                   : "memory");
    }
  }
#else
  if (wanted) store(to, value);
#endif
}

/// The gates of `Stages` stages that are filled and used in turn. Turn number t has stage t % `Stages`.
template <int Stages>
class Ring {
 public:
  /// By the whole block. So many threads fill each turn's stage, and so many use it.
  BATCHLAS_DEVICE void open(Block block, int fillers, int users) {
    if (block.thread() < Stages) {
      filled_[block.thread()].expect(fillers);
      used_[block.thread()].expect(users);
    }
    block.sync();
  }

  BATCHLAS_DEVICE void await_room(unsigned turn) const {
    if (turn >= Stages) used_[turn % Stages].await(static_cast<int>(turn / Stages - 1));
  }
  BATCHLAS_DEVICE void mark_filled(unsigned turn) { filled_[turn % Stages].arrive(); }
  /// The same, but the stage is filled only when the copies that this thread has started are done.
  BATCHLAS_DEVICE void mark_copying(unsigned turn) {
#if __CUDA_ARCH__ >= 800
    const auto gate = static_cast<uint32_t>(__cvta_generic_to_shared(&filled_[turn % Stages]));
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(gate) : "memory");
#else
    native::finish_copies();
#endif
    mark_filled(turn);
  }

  BATCHLAS_DEVICE void await_filled(unsigned turn) const {
    filled_[turn % Stages].await(static_cast<int>(turn / Stages));
  }
  BATCHLAS_DEVICE void mark_used(unsigned turn) { used_[turn % Stages].arrive(); }

 private:
  Gate filled_[Stages];
  Gate used_[Stages];
};

}  // namespace batchlas::gpu
