// The GPU port. A kernel is a struct that holds its arguments:
//
//   struct Fill {
//     static constexpr int max_threads = 256;
//     float* data;
//     BATCHLAS_DEVICE void operator()(gpu::Block block) const { data[block.index() * 256 + block.thread()] = 1; }
//   };
//   gpu::launch(stream, {.blocks = 10, .threads = 256}, Fill{data});
//
// A kernel may also have `max_registers`, for each thread, and `widest_team`: with 16 or less, a device may run it in
// subgroups of 16.
//
// A subgroup is the 32 or 64 threads that the hardware runs in step. Every thread of a subgroup must reach each
// collective of a team, and every thread of a block each barrier.
#pragma once

#include "batchlas/gpu/real.hh"
#include "batchlas/gpu/stream.hh"

#ifdef BATCHLAS_SYCL
#include "batchlas/gpu/port_sycl.hh"
#elif defined(__CUDACC__)
#include "batchlas/gpu/port_cuda.hh"
#elif defined(__HIP__)
#include "batchlas/gpu/port_hip.hh"
#else
#include "batchlas/gpu/port_emulator.hh"
#endif

namespace batchlas::gpu {

/// `Lanes` consecutive threads: a power of two up to 32.
template <int Lanes>
class Team {
 public:
  static_assert(Lanes >= 1 && Lanes <= 32 && (Lanes & (Lanes - 1)) == 0);

  BATCHLAS_DEVICE explicit Team(native::Thread self) : self_(self) {}

  /// This thread's team of another size.
  template <int Other>
  BATCHLAS_DEVICE Team<Other> resized() const {
    return Team<Other>(self_);
  }

  BATCHLAS_DEVICE static constexpr int size() { return Lanes; }
  BATCHLAS_DEVICE int lane() const { return self_.index() & (Lanes - 1); }
  /// This team's number in its block.
  BATCHLAS_DEVICE int index() const { return static_cast<int>(static_cast<unsigned>(self_.index()) / Lanes); }

  /// Orders the team's accesses to shared memory. No other collective does.
  BATCHLAS_DEVICE void sync([[maybe_unused]] int line = __builtin_LINE()) const {
    if constexpr (Lanes > 1) self_.sync_subgroup(line);
  }

  /// The value of lane `source`.
  template <class T>
  BATCHLAS_DEVICE T broadcast(T value, int source) const {
    return by_words(value, [&](uint32_t word) { return self_.template shuffle<Lanes>(word, source); });
  }

  /// The value of the lane whose number differs from this one's in the bits of `mask`.
  template <class T>
  BATCHLAS_DEVICE T exchange(T value, int mask) const {
    return by_words(value, [&](uint32_t word) { return self_.shuffle_xor(word, mask); });
  }

  /// Combines the lanes' values. With a commutative `combine`, every lane gets the same bits.
  template <class T, class Combine>
  BATCHLAS_DEVICE T reduce(T value, Combine combine) const {
    BATCHLAS_UNROLL
    for (int mask = Lanes / 2; mask > 0; mask /= 2) value = combine(value, exchange(value, mask));
    return value;
  }

  template <class T>
  BATCHLAS_DEVICE T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

  template <class T>
  BATCHLAS_DEVICE T max(T value) const {
    return reduce(value, [](T a, T b) { return gpu::max(a, b); });
  }
#ifdef BATCHLAS_NATIVE_MAX_OF_32
  BATCHLAS_DEVICE uint32_t max(uint32_t value) const
    requires(Lanes == 32)
  {
    return native::max_of_32(value);
  }
#endif

  /// Bit i is the vote of lane i.
  BATCHLAS_DEVICE uint32_t ballot(bool vote) const {
    if constexpr (Lanes == 1) return vote ? 1 : 0;
    const int first = self_.index() & (self_.width() - 1) & ~(Lanes - 1);
    return static_cast<uint32_t>(self_.ballot(vote) >> first) & (0xFFFFFFFFU >> (32 - Lanes));
  }

  /// Whether any thread of the subgroup votes yes: the condition for a loop that holds collectives.
  BATCHLAS_DEVICE bool any_in_subgroup(bool vote) const { return Lanes == 1 ? vote : self_.any(vote); }

 private:
  template <class T, class Move>
  BATCHLAS_DEVICE static T by_words(T value, [[maybe_unused]] Move move) {
    if constexpr (Lanes == 1) {
      return value;
    } else {
      struct Words {
        uint32_t each[sizeof(T) / 4];
      };
      auto words = bit_cast<Words>(value);
      BATCHLAS_UNROLL
      for (uint32_t& word : words.each) word = move(word);
      return bit_cast<T>(words);
    }
  }

  [[no_unique_address]] native::Thread self_;
};

class Block {
 public:
  /// In a kernel that `launch` did not start, `self` is `{}` on CUDA and HIP, and `{item, local memory}` on SYCL.
  BATCHLAS_DEVICE Block(native::Thread self, int64_t index) : self_(self), index_(index) {}

  BATCHLAS_DEVICE Block renumbered(int64_t index) const { return {self_, index}; }

  BATCHLAS_DEVICE int64_t index() const { return index_; }
  BATCHLAS_DEVICE int thread() const { return self_.index(); }
  BATCHLAS_DEVICE int threads() const { return self_.count(); }
  /// The number of this thread's subgroup in the block.
  BATCHLAS_DEVICE int subgroup() const { return static_cast<int>(static_cast<unsigned>(thread()) / self_.width()); }

  template <int Lanes>
  BATCHLAS_DEVICE Team<Lanes> team() const {
    return Team<Lanes>(self_);
  }

  /// The block's shared memory from byte `offset` on. It starts aligned to 16, and uninitialised.
  template <class T>
  BATCHLAS_DEVICE T* shared(int offset = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(self_.shared()) + offset);
  }

  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { self_.sync_block(line); }

  /// Starts a copy of 4, 8 or 16 bytes, aligned to their size, from global to shared memory.
  template <int Bytes>
  BATCHLAS_DEVICE void start_copy(void* to, const void* from) const {
    native::start_copy<Bytes>(to, from);
  }

  /// The same if `wanted`, without a branch.
  template <int Bytes>
  BATCHLAS_DEVICE void start_copy_if(bool wanted, void* to, const void* from) const {
    native::start_copy_if<Bytes>(wanted, to, from);
  }

  /// Closes a group: the copies that this thread has started since the last one.
  BATCHLAS_DEVICE void close_copies() const { native::close_copies(); }
  /// Waits for all but this thread's newest `Pending` groups. Other threads see them after a barrier.
  template <int Pending>
  BATCHLAS_DEVICE void await_copies() const {
    native::await_copies<Pending>();
  }

  /// A hint that global memory will soon be read.
  BATCHLAS_DEVICE void prefetch(const void* from, int bytes) const { native::prefetch(from, bytes); }

  /// A barrier after which every thread sees every copy that was started.
  BATCHLAS_DEVICE void finish_copies(int line = __builtin_LINE()) const {
    native::finish_copies();
    sync(line);
  }

 private:
  [[no_unique_address]] native::Thread self_;
  int64_t index_;
};

/// Queues `kernel` on a grid of blocks, unless the device cannot run it or the stream only probes.
template <class Kernel>
Refusal launch(const Stream& stream, const Grid& grid, const Kernel& kernel) {
  if constexpr (requires { Kernel::widest_team; }) static_assert(Kernel::widest_team <= 32);
  if (grid.threads > stream.limits.threads || grid.threads > Kernel::max_threads) return "a block has too many threads";
  if (grid.shared_bytes > stream.limits.shared_bytes) return "a block needs more shared memory than the device has";
#ifdef BATCHLAS_SYCL
  if (const Refusal refusal = native::refusal<Block, Kernel>(stream, grid)) return refusal;
#endif
  if (!stream.probe && grid.blocks > 0) native::launch<Block>(stream, grid, kernel);
  return nullptr;
}

/// Queues a user's kernel in order with the queue's ops. Throws std::invalid_argument if the device cannot run it.
template <class Kernel>
void launch(const Queue& queue, const Grid& grid, const Kernel& kernel) {
  const auto on = [&](const Stream& stream) -> Refusal {
    if (grid.threads < 1 || grid.threads % stream.limits.width != 0) return "a block must be whole subgroups";
    return grid.blocks < 0 || grid.shared_bytes < 0 ? "a size is negative" : launch(stream, grid, kernel);
  };
  submit(
      queue, [](const Stream& stream, const void* self) { return (*static_cast<decltype(&on)>(self))(stream); }, &on);
}

}  // namespace batchlas::gpu
