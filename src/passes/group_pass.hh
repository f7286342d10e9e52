// A group pass is a driver's step whose threads work together on an item, written once for the CPU and the GPU:
//
//   struct Total {
//     static constexpr const char* name = "total";
//     static constexpr bool real_only = false;
//     GroupNeeds needs() const;
//     template <class T, class Group> BATCHLAS_DEVICE void run(Group& group, int64_t item) const;
//   };
//
// A group is a GPU block, or one CPU thread. It offers `lane`, `size`, `sync`, `sum` and `max`; the same for each of
// its teams of `width` lanes; `local_memory`, which only this group uses; and matrix-vector products. Every thread of
// the group must make each of these calls.
#pragma once

#include "passes/pass.hh"
#include "simd/cpu.hh"

namespace batchlas::passes {

inline constexpr int most_group_threads = 512;
/// The shared memory that a block's reductions take.
inline constexpr int reduction_bytes = 2 * 8 * most_group_threads / 32;

struct GroupNeeds {
  DType dtype;
  int64_t items;
  int64_t threads;         ///< The most threads that an item has work for.
  int64_t cycles;          ///< A rough guess at an item's time on a CPU.
  int64_t bytes = 0;       ///< The local memory of a group.
  int64_t team_bytes = 0;  ///< Further local memory for each of its teams.
};

/// The size of each block of a launch. A block's local memory is shared memory, unless `local_memory` points to scratch
/// for all the blocks.
struct GroupLaunch {
  int threads;
  int64_t bytes;
  char* local_memory;
};

/// Column-major memory that a driver has taken for itself, and so is aligned.
template <class T>
struct Packed {
  T* data;
  int64_t ld;

  BATCHLAS_DEVICE static Packed of(const AnyMatrix& a, int64_t item) { return {a.item<T>(item), a.ld}; }

  BATCHLAS_DEVICE T& operator()(int row, int col) const { return data[row + col * ld]; }
  BATCHLAS_DEVICE Packed from(int row, int col) const { return {&(*this)(row, col), ld}; }
};

/// Calls `visit(row, col)` for this thread's share of the entries with `above` >= col − row >= −`below`.
template <class Group, class Visit>
BATCHLAS_DEVICE void each_entry(const Group& group, int64_t rows, int64_t cols, int64_t above, int64_t below,
                                const Visit& visit) {
  for (int64_t col = group.team(); col < cols; col += group.teams()) {
    const int64_t end = gpu::min(rows, col + below + 1);
    BATCHLAS_UNROLL_BY(4)
    for (int64_t row = gpu::max<int64_t>(col - above, 0) + group.team_lane(); row < end; row += Group::width)
      visit(row, col);
  }
}

/// Adapts a pass whose `run` takes only real types, so that it compiles for every type.
template <class Step>
struct OnReals : Step {
  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    if constexpr (!gpu::is_complex_v<T>) Step::template run<T>(at);
  }
};

/// A GPU file instantiates the first for each pass, from passes/gpu_group.hh, and a CPU file the second, from
/// passes/cpu_group.hh.
template <class Pass>
void run_groups_on_gpu(const gpu::Stream& stream, const Pass& pass, const GroupLaunch& blocks);
template <simd::Isa, class Pass>
void run_groups_on_cpu(const Pass& pass);

}  // namespace batchlas::passes
