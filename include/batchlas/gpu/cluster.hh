// Clusters: a few consecutive blocks that run at the same time and reach each other's shared memory. Hopper and later
// cards have them. On every other device a cluster is one block.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

#ifdef BATCHLAS_EMULATED
namespace native {
int largest_cluster(const Stream& stream);
int cluster_rank();
int cluster_size();
void arrive_in_cluster();
void await_cluster();
void* shared_of(const void* mine, int rank);
}  // namespace native
#endif

/// A block must meet the others at a barrier before it first reaches into their memory, and after the last time that
/// one of them reaches into its own.
class Cluster {
 public:
  BATCHLAS_DEVICE explicit Cluster(Block block) : block_(block) {}

  /// The cluster's number in the grid.
  BATCHLAS_DEVICE int64_t index() const {
    return static_cast<uint32_t>(block_.index()) / static_cast<uint32_t>(size());
  }

  /// A barrier of all the threads, which orders their accesses to shared and global memory. Its halves may be apart.
  BATCHLAS_DEVICE void sync() const {
    arrive();
    await();
  }

#if __CUDA_ARCH__ >= 900
  BATCHLAS_DEVICE static int rank() { return static_cast<int>(__clusterRelativeBlockRank()); }
  BATCHLAS_DEVICE static int size() { return static_cast<int>(__clusterSizeInBlocks()); }
  BATCHLAS_DEVICE static void arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
  BATCHLAS_DEVICE static void await() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  /// Block `rank`'s counterpart of a place in this block's shared memory.
  template <class T>
  BATCHLAS_DEVICE static T* of(int rank, T* mine) {
    return static_cast<T*>(__cluster_map_shared_rank(mine, rank));
  }
#elif defined(BATCHLAS_EMULATED)
  static int rank() { return native::cluster_rank(); }
  static int size() { return native::cluster_size(); }
  static void arrive() { native::arrive_in_cluster(); }
  static void await() { native::await_cluster(); }
  template <class T>
  static T* of(int rank, T* mine) {
    return static_cast<T*>(native::shared_of(mine, rank));
  }
#else
  BATCHLAS_DEVICE static int rank() { return 0; }
  BATCHLAS_DEVICE static int size() { return 1; }
  BATCHLAS_DEVICE static void arrive() {}
  BATCHLAS_DEVICE void await() const { block_.sync(); }
  template <class T>
  BATCHLAS_DEVICE static T* of(int /*rank*/, T* mine) {
    return mine;
  }
#endif

 private:
  Block block_;
};

/// The most blocks of a cluster on the current device. It is static because it depends on what a file is compiled for.
static inline int largest_cluster([[maybe_unused]] const Stream& stream) {
#if defined(__CUDACC__) && !defined(BATCHLAS_SYCL)
  int device = 0;
  int major = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  constexpr int targets[] = {__CUDA_ARCH_LIST__};
  bool compiled = false;
  for (const int target : targets) compiled |= target >= 900 && target / 100 <= major;
  if (!compiled) return 1;
  return major == 9 ? 16 : 8;
#elif defined(BATCHLAS_EMULATED) && !defined(BATCHLAS_NO_GPU)
  return native::largest_cluster(stream);
#else
  return 1;
#endif
}

/// Launches `grid.blocks` clusters of `size` blocks each.
template <class Kernel>
Refusal launch_clusters(const Stream& stream, const Grid& grid, int size, const Kernel& kernel) {
  const Grid blocks{grid.blocks * size, grid.threads, grid.shared_bytes};
  if (blocks.blocks > 0x7FFFFFFF) return "there are 2^31 blocks or more";
  if (size == 1) return launch(stream, blocks, kernel);
  if (size > largest_cluster(stream)) return "a cluster needs more blocks than the device allows";
  if (const Refusal refusal = launch({stream.native, stream.limits, true}, blocks, kernel)) return refusal;
  if (stream.probe || grid.blocks == 0) return nullptr;
#if defined(__CUDACC__) && !defined(BATCHLAS_SYCL)
  const auto* const entry = reinterpret_cast<const void*>(native::entry<Block, Kernel>);
  if (size > 8) {
    check_cuda(cudaFuncSetAttribute(entry, cudaFuncAttributeNonPortableClusterSizeAllowed, 1), "allow large clusters");
  }
  const cudaLaunchAttribute attribute{.id = cudaLaunchAttributeClusterDimension,
                                      .val = {.clusterDim = {static_cast<unsigned>(size), 1, 1}}};
  launch_cuda(stream, blocks, entry, &kernel, &attribute);
#elif defined(BATCHLAS_EMULATED)
  native::emulate_together(stream, blocks, size, kernel);
#endif
  return nullptr;
}

}  // namespace batchlas::gpu
