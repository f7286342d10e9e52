// The port's primitives in standard SYCL 2020. port.hh documents them.
#pragma once

#include "batchlas/errors.hh"
#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/port_copies.hh"
#include "batchlas/gpu/stream.hh"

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

using LaneMask = uint64_t;

struct Thread {
  sycl::nd_item<1> item;
  void* local_memory;  ///< Aligned to 16.

  BATCHLAS_DEVICE int width() const { return static_cast<int>(item.get_sub_group().get_max_local_range()[0]); }
  BATCHLAS_DEVICE int index() const { return static_cast<int>(item.get_local_id(0)); }
  BATCHLAS_DEVICE int count() const { return static_cast<int>(item.get_local_range(0)); }
  BATCHLAS_DEVICE void* shared() const { return local_memory; }

  BATCHLAS_DEVICE void sync_block(int /*line*/) const { sycl::group_barrier(item.get_group()); }
  BATCHLAS_DEVICE void sync_subgroup(int /*line*/) const { sycl::group_barrier(item.get_sub_group()); }
  BATCHLAS_DEVICE LaneMask ballot(bool vote) const {
    return sycl::reduce_over_group(item.get_sub_group(), LaneMask{vote} << own_lane(), sycl::plus<LaneMask>());
  }
  BATCHLAS_DEVICE bool any(bool vote) const { return sycl::any_of_group(item.get_sub_group(), vote); }

  template <int Lanes>
  BATCHLAS_DEVICE uint32_t shuffle(uint32_t word, int lane) const {
    return sycl::select_from_group(item.get_sub_group(), word, (own_lane() & -Lanes) | (lane & (Lanes - 1)));
  }
  BATCHLAS_DEVICE uint32_t shuffle_xor(uint32_t word, int mask) const {
    return sycl::select_from_group(item.get_sub_group(), word, own_lane() ^ mask);
  }

  BATCHLAS_DEVICE int own_lane() const { return static_cast<int>(item.get_sub_group().get_local_linear_id()); }
};

BATCHLAS_DEVICE void prefetch(const void* /*from*/, int /*bytes*/) {}

struct alignas(16) LocalBytes {
  unsigned char bytes[16];
};

template <class Block, class Kernel, uint64_t File = BATCHLAS_SYCL_FILE>
struct Entry {
#ifdef BATCHLAS_SYCL_NARROW
  static constexpr int width = allows_narrow<Kernel> ? narrow_width : BATCHLAS_SYCL_WIDTH;
#else
  static constexpr int width = BATCHLAS_SYCL_WIDTH;
#endif

  Kernel kernel;
  int64_t first;
  sycl::local_accessor<LocalBytes> memory;

  [[sycl::reqd_sub_group_size(width)]] void operator()(sycl::nd_item<1> item) const {
    kernel(Block({item, &memory[0]}, first + static_cast<int64_t>(item.get_group(0))));
  }
};

/// Implementations count a launch's work-items in an `int`.
template <class Block, class Kernel>
void launch(const Stream& stream, const Grid& grid, const Kernel& kernel) {
  const int64_t most_blocks = 0x7FFFFFFF / grid.threads;
  const auto threads = static_cast<std::size_t>(grid.threads);
  const std::size_t cells = grid.shared_bytes == 0 ? 1 : (grid.shared_bytes - 1) / sizeof(LocalBytes) + 1;
  try {
    for (int64_t first = 0; first < grid.blocks; first += most_blocks) {
      const std::size_t blocks = grid.blocks - first < most_blocks ? grid.blocks - first : most_blocks;
      static_cast<sycl::queue*>(stream.native)->submit([&](sycl::handler& handler) {
        handler.parallel_for(sycl::nd_range<1>(blocks * threads, threads),
                             Entry<Block, Kernel>{kernel, first, {cells, handler}});
      });
    }
  } catch (const sycl::exception& error) {
    throw DeviceError(std::string("SYCL could not launch a kernel: ") + error.what());
  }
}

}  // namespace batchlas::gpu::native
