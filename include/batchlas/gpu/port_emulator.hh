// The port's primitives on the emulator, which runs each thread of a block as a fibre. port.hh documents them.
// A build without a GPU back end compiles kernel files against these too, but instantiates no kernel.
#pragma once

#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::gpu::native {

using LaneMask = uint64_t;

struct Thread {
  static int width();
  static int index();
  static int count();
  static void* shared();

  static void sync_block(int line);
  static void sync_subgroup(int line);
  static LaneMask ballot(bool vote);
  static bool any(bool vote) { return ballot(vote) != 0; }

  /// The word of another thread of the block, which is in this one's subgroup.
  static uint32_t word_of(uint32_t word, int source);
  template <int Lanes>
  static uint32_t shuffle(uint32_t word, int lane) {
    return word_of(word, index() / Lanes * Lanes + (lane & (Lanes - 1)));
  }
  static uint32_t shuffle_xor(uint32_t word, int mask) { return word_of(word, index() ^ mask); }
};

/// The bytes move only when they are waited for, so a missing wait shows.
void defer_copy(void* to, const void* from, int bytes);
template <int Bytes>
void start_copy(void* to, const void* from) {
  defer_copy(to, from, Bytes);
}
template <int Bytes>
void start_copy_if(bool wanted, void* to, const void* from) {
  if (wanted) defer_copy(to, from, Bytes);
}
void close_copies();
void await_groups(int pending);
template <int Pending>
void await_copies() {
  await_groups(Pending);
}
inline void finish_copies() {
  close_copies();
  await_groups(0);
}
inline void prefetch(const void* /*from*/, int /*bytes*/) {}

using ThreadBody = void (*)(const void* kernel, int64_t block);
/// Runs the grid to its end. Throws DeviceError for a divergent barrier or a stray access to shared memory.
void emulate(const Stream& stream, const Grid& grid, ThreadBody body, const void* kernel);

template <class Block, class Kernel>
void launch([[maybe_unused]] const Stream& stream, [[maybe_unused]] const Grid& grid,
            [[maybe_unused]] const Kernel& kernel) {
#ifndef BATCHLAS_NO_GPU
  const ThreadBody body = [](const void* self, int64_t block) {
    (*static_cast<const Kernel*>(self))(Block({}, block));
  };
  Stream chosen = stream;
  if (allows_narrow<Kernel> && stream.limits.narrow) chosen.limits.width = narrow_width;
  emulate(chosen, grid, body, &kernel);
#endif
}

}  // namespace batchlas::gpu::native
