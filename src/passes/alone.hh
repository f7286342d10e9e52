// A group pass on a GPU whose items are so small that a thread takes one, in memory of its own.
#pragma once

#include "passes/item_pass.hh"

namespace batchlas::passes {

struct AloneGroup : OneThread {
  static constexpr int width = 1;
  static constexpr int most_bytes = 896;  ///< With the rest of its frame, it fits CUDA's default stack.

  char* memory;

  BATCHLAS_DEVICE static constexpr int team() { return 0; }
  BATCHLAS_DEVICE static constexpr int teams() { return 1; }
  BATCHLAS_DEVICE static constexpr int team_lane() { return 0; }
  template <class T>
  BATCHLAS_DEVICE T* local_memory() const {
    return reinterpret_cast<T*>(memory);
  }
};

/// A pass of pass.hh, from a group pass over real types.
template <class Pass>
struct Alone {
  Pass pass;
  AnyMatrix items;

  BATCHLAS_INLINE AnyMatrix extent() const { return items; }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    if constexpr (!gpu::is_complex_v<T>) {
      alignas(16) char memory[AloneGroup::most_bytes];
      AloneGroup group{{}, memory};
      pass.template run<T>(group, at.item);
    }
  }
};

}  // namespace batchlas::passes
