// A launch whose blocks all run at the same time, so that they can wait for each other through global memory.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

/// A count in global memory, which `launch_together` sets to zero. It fills a line of the cache.
class Progress {
 public:
  /// Publishes this thread's earlier writes, and those of the threads that it has met at a barrier since theirs.
  BATCHLAS_DEVICE void advance() {
#ifdef __CUDA_ARCH__
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(&count_) : "memory");
#else
    ++count_;
#endif
  }

  /// Advances the count, and returns what it was. This publishes nothing.
  BATCHLAS_DEVICE uint32_t draw() {
#ifdef __CUDA_ARCH__
    return atomicAdd(&count_, 1);
#else
    return count_++;
#endif
  }

  /// Waits until the count is at least `count`, and returns it. This thread then sees what was published, and others
  /// after a barrier.
  BATCHLAS_DEVICE uint32_t await([[maybe_unused]] uint32_t count) const {
#ifdef __CUDA_ARCH__
    uint32_t seen = 0;
    do {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(&count_) : "memory");
    } while (seen < count);
    return seen;
#else
#ifdef BATCHLAS_EMULATED
    native::wait_until([&] { return count_ >= count; });
#endif
    return count_;
#endif
  }

 private:
  uint32_t count_;
  [[maybe_unused]] uint32_t padding_[31];
};

/// Some blocks of one `launch_together` that meet at barriers. Each thread keeps its own.
class Crew {
 public:
  BATCHLAS_DEVICE Crew(Block block, int size, Progress& progress) : block_(block), size_(size), progress_(&progress) {}

  BATCHLAS_DEVICE int size() const { return size_; }

  /// The two halves of `sync`. Work between them hides the wait.
  BATCHLAS_DEVICE void arrive(int line = __builtin_LINE()) {
    block_.sync(line);
    awaited_ += size_;
    if (size_ > 1 && block_.thread() == 0) progress_->advance();
  }
  BATCHLAS_DEVICE void await(int line = __builtin_LINE()) const {
    if (size_ == 1) return;
    if (block_.thread() == 0) progress_->await(awaited_);
    block_.sync(line);
  }

  /// A barrier of all the blocks, which orders their accesses to global memory.
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) {
    arrive(line);
    await(line);
  }

 private:
  Block block_;
  int size_;
  Progress* progress_;
  uint32_t awaited_ = 0;
};

/// The most blocks that `launch_together` takes. It is 0 on HIP and SYCL.
template <class Kernel>
int64_t blocks_at_once([[maybe_unused]] const Limits& limits, [[maybe_unused]] int threads,
                       [[maybe_unused]] int shared_bytes) {
#if (defined(__CUDACC__) && !defined(BATCHLAS_SYCL)) || defined(BATCHLAS_EMULATED)
  const auto least = [](int a, int b) { return a < b ? a : b; };
  constexpr int reserved_bytes = 1024;
  int each = 1;
  if constexpr (requires { Kernel::max_registers; }) each = 65536 / (Kernel::max_registers * Kernel::max_threads);
  // No card that has over 64 KiB of shared memory holds fewer than 1,536 threads.
  each = least(each, (limits.shared_bytes > 65536 ? 1536 : 1024) / threads);
  each = least(least(each, 16), (limits.shared_bytes + reserved_bytes) / (shared_bytes + reserved_bytes));
  const int blocks = each * limits.multiprocessors;
#ifdef BATCHLAS_EMULATED
  return blocks < 6 ? 6 : blocks;  // Enough for a test.
#else
  return blocks;
#endif
#else
  return 0;
#endif
}

/// Sets `counts` objects at `progress` to zero, unless the stream only probes.
static inline Refusal clear_progress([[maybe_unused]] const Stream& stream, [[maybe_unused]] Progress* progress,
                                     [[maybe_unused]] int64_t counts) {
#if defined(__CUDACC__) && !defined(BATCHLAS_SYCL)
  if (counts > 0 && !stream.probe) {
    check_cuda(cudaMemsetAsync(progress, 0, counts * sizeof(Progress), static_cast<cudaStream_t>(stream.native)),
               "clear a kernel's counts");
  }
  return nullptr;
#elif defined(BATCHLAS_EMULATED)
  for (int64_t index = 0; index < counts && !stream.probe; ++index) progress[index] = {};
  return nullptr;
#else
  return "its blocks cannot wait for each other on this device";
#endif
}

/// Sets `counts` objects at `progress` to zero, and then launches.
template <class Kernel>
Refusal launch_together(const Stream& stream, const Grid& grid, const Kernel& kernel, Progress* progress,
                        int64_t counts) {
  if (const Refusal refusal = launch({stream.native, stream.limits, true}, grid, kernel)) return refusal;
  const int64_t most = blocks_at_once<Kernel>(stream.limits, grid.threads, grid.shared_bytes);
  if (most == 0 || grid.blocks > most) return "the device cannot run all of the blocks at once";
  if (stream.probe || grid.blocks == 0) return nullptr;
  clear_progress(stream, progress, counts);
#if defined(__CUDACC__) && !defined(BATCHLAS_SYCL)
  const cudaLaunchAttribute attribute{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  launch_cuda(stream, grid, reinterpret_cast<const void*>(native::entry<Block, Kernel>), &kernel, &attribute);
#elif defined(BATCHLAS_EMULATED)
  native::emulate_together(stream, grid, grid.blocks, kernel);
#endif
  return nullptr;
}

}  // namespace batchlas::gpu
