// The launch of a kernel whose blocks each work in scratch of their own. They take the tasks in turn, and there are
// only as many as the device holds at once, so the scratch tends to stay in the cache.
#pragma once

#include "batchlas/gpu/port.hh"
#include "device/tile_memory.hh"

namespace batchlas::device {

BATCHLAS_INLINE int64_t parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

/// A block's part of the launch.
template <class T>
struct Residence {
  T* scratch;
  int64_t size;  ///< The entries of one block's scratch.
  int64_t blocks;
  int64_t tasks;

  /// Calls `work(task, scratch)` for each of the block's tasks.
  template <class Work>
  BATCHLAS_DEVICE void each_task(gpu::Block block, const Work& work) const {
    for (int64_t task = block.index(); task < tasks; task += blocks)
      work(task, gpu::as_base(scratch + block.index() * size));
  }
};

struct ResidentNeeds {
  int64_t tasks;
  int threads;
  int64_t shared_bytes;
  int64_t scratch;  ///< The entries for each block.
};

/// Launches `Kernel{call, residence}`, whose `operands` are what it reads and writes. It sets `scratch.bytes`, and
/// needs that much at `scratch.data` unless the stream only probes.
template <class Kernel, class Call, class... Operands>
Refusal launch_resident(const gpu::Stream& stream, const Call& call, const ResidentNeeds& needs, auto& scratch,
                        const AnyMatrix& result, const Operands&... operands) {
  using T = typename Kernel::Scalar;
  if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
  if (!Item<T>::reaches(result) || (!Item<T>::reaches(operands) || ...)) return "an item spans 2^31 entries or more";
  if (needs.shared_bytes > stream.limits.shared_bytes) return "a block needs more shared memory than the device has";
  const auto least = [](int64_t a, int64_t b) { return a < b ? a : b; };
  constexpr int registers = 1 << 16;
  constexpr int reserved_bytes = 1024;
  const int64_t each = least(registers / (Kernel::max_registers * needs.threads),
                             (stream.limits.shared_bytes + reserved_bytes) / (needs.shared_bytes + reserved_bytes));
  // Padding makes the scratch of a thin item many times its size, and the workspace has a limit.
  const int64_t affordable = (3 * gpu::entries(result) + (1 << 14)) / (needs.scratch + 1);
  const int64_t most = least(each * stream.limits.multiprocessors, affordable);
  const Residence<T> residence{static_cast<T*>(scratch.data), needs.scratch, least(needs.tasks, most < 1 ? 1 : most),
                               needs.tasks};
  scratch.bytes = residence.blocks * residence.size * sizeof(T);
  return gpu::launch(stream, {residence.blocks, needs.threads, static_cast<int>(needs.shared_bytes)},
                     Kernel{call, residence});
}

}  // namespace batchlas::device
