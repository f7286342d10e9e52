// The port's primitives in SYCL 2020. port.hh documents them. On NVIDIA's cards, some are the card's own instructions.
#pragma once

#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/launch_sycl.hh"

#ifdef __CUDA_ARCH__
#include "batchlas/gpu/port_ptx.hh"
#else
#include "batchlas/gpu/port_copies.hh"
#endif

/// The sub-group size that kernels require: 32 or 64. With BATCHLAS_SYCL_NARROW, those that allow it require 16.
#ifndef BATCHLAS_SYCL_WIDTH
#define BATCHLAS_SYCL_WIDTH 32
#endif

/// A number for the source file. DPC++ finds a kernel by its name, and so confuses two files' kernels that are named
/// alike in unnamed namespaces.
#ifndef BATCHLAS_SYCL_FILE
#define BATCHLAS_SYCL_FILE 0
#endif

namespace batchlas::gpu::native {

struct Thread {
  sycl::nd_item<1> item;
  void* local_memory;  ///< Aligned to 16.

#ifdef __ACPP__
  /// AdaptiveCpp's item cannot be assigned, and is the same throughout a thread.
  BATCHLAS_DEVICE Thread& operator=(const Thread& other) {
    local_memory = other.local_memory;
    return *this;
  }
#endif

  BATCHLAS_DEVICE int index() const { return static_cast<int>(item.get_local_id(0)); }
  BATCHLAS_DEVICE int count() const { return static_cast<int>(item.get_local_range(0)); }
  BATCHLAS_DEVICE void* shared() const { return local_memory; }

  BATCHLAS_DEVICE void sync_block(int /*line*/) const { sycl::group_barrier(item.get_group()); }
  BATCHLAS_DEVICE void sync_subgroup(int /*line*/) const { sycl::group_barrier(item.get_sub_group()); }
  BATCHLAS_DEVICE bool any(bool vote) const { return sycl::any_of_group(item.get_sub_group(), vote); }

#ifdef __CUDA_ARCH__
  // SYCL has no ballot, and no shuffle within a part of a sub-group.
  BATCHLAS_DEVICE static int width() { return 32; }
  BATCHLAS_DEVICE static uint32_t ballot(bool vote) { return __ballot_sync(all_lanes, vote); }

  template <int Lanes>
  BATCHLAS_DEVICE static uint32_t shuffle(uint32_t word, int lane) {
    return __shfl_sync(all_lanes, word, lane, Lanes);
  }
  BATCHLAS_DEVICE static uint32_t shuffle_xor(uint32_t word, int mask) {
    return __shfl_xor_sync(all_lanes, word, mask);
  }
#else
  BATCHLAS_DEVICE int width() const { return static_cast<int>(item.get_sub_group().get_max_local_range()[0]); }
  BATCHLAS_DEVICE uint64_t ballot(bool vote) const {
    return sycl::reduce_over_group(item.get_sub_group(), uint64_t{vote} << own_lane(), sycl::plus<uint64_t>());
  }

  template <int Lanes>
  BATCHLAS_DEVICE uint32_t shuffle(uint32_t word, int lane) const {
    return sycl::select_from_group(item.get_sub_group(), word, (own_lane() & -Lanes) | (lane & (Lanes - 1)));
  }
  BATCHLAS_DEVICE uint32_t shuffle_xor(uint32_t word, int mask) const {
    return sycl::select_from_group(item.get_sub_group(), word, own_lane() ^ mask);
  }

  BATCHLAS_DEVICE int own_lane() const { return static_cast<int>(item.get_sub_group().get_local_linear_id()); }
#endif
};

#ifndef __CUDA_ARCH__
BATCHLAS_DEVICE void prefetch(const void* /*from*/, int /*bytes*/) {}
#endif

struct alignas(16) LocalBytes {
  unsigned char bytes[16];
};

template <class Block, class Kernel, uint64_t File = BATCHLAS_SYCL_FILE>
struct Entry {
  using Bounded = Kernel;
#ifdef BATCHLAS_SYCL_NARROW
  static constexpr int width = allows_narrow<Kernel> ? narrow_width : BATCHLAS_SYCL_WIDTH;
#else
  static constexpr int width = BATCHLAS_SYCL_WIDTH;
#endif

  Kernel kernel;
  int64_t first;
  sycl::local_accessor<LocalBytes> memory;

  BATCHLAS_SUB_GROUPS_OF(width) BATCHLAS_DEVICE void operator()([[maybe_unused]] sycl::nd_item<1> item) const {
    // AdaptiveCpp would compile each kernel for its host device too, which the library never uses.
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
    kernel(Block({item, &memory[0]}, first + static_cast<int64_t>(item.get_group(0))));
#endif
  }
};

/// Why this kernel, as it was compiled, cannot run on the stream's device; null if it can. Only a probe is told.
/// Otherwise this throws DeviceError, as some callers know that their blocks fit and do not look at a refusal.
template <class Block, class Kernel>
Refusal refusal(const Stream& stream, const Grid& grid) {
  const int most = remembered(stream, &ask_most_threads<Entry<Block, Kernel>>);
  if (grid.threads <= most) return nullptr;
  const Refusal reason = most == 0 ? "it needs a feature that the device lacks, such as FP64"
                                   : "a block has more threads than the kernel's registers allow";
  if (!stream.probe) throw_failure("launch a kernel", reason);
  return reason;
}

/// Implementations count a launch's work-items in an `int`.
template <class Block, class Kernel>
void launch(const Stream& stream, const Grid& grid, const Kernel& kernel) {
  const int64_t most_blocks = 0x7FFFFFFF / grid.threads;
  const auto threads = static_cast<std::size_t>(grid.threads);
  const std::size_t cells = grid.shared_bytes == 0 ? 1 : (grid.shared_bytes - 1) / sizeof(LocalBytes) + 1;
  checked("launch a kernel", [&] {
    for (int64_t first = 0; first < grid.blocks; first += most_blocks) {
      const std::size_t blocks = grid.blocks - first < most_blocks ? grid.blocks - first : most_blocks;
      queue_of(stream).submit([&](sycl::handler& handler) {
        handler.parallel_for(sycl::nd_range<1>(blocks * threads, threads),
                             Entry<Block, Kernel>{kernel, first, {cells, handler}});
      });
    }
  });
}

}  // namespace batchlas::gpu::native
