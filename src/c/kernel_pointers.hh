// The pass that moves items between a batch and the places that an array of pointers lists.
#pragma once

#include "passes/pass.hh"

namespace batchlas::c {

struct MoveListed {
  static constexpr const char* name = "move listed items";

  AnyMatrix listed;  ///< Its data is the array of pointers.
  AnyMatrix batch;
  bool gathers;

  BATCHLAS_INLINE AnyMatrix extent() const { return batch; }

  /// The host cannot see a GPU's pointers, so a null one is read as NaN, and is not written.
  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    AnyMatrix item = listed;
    item.data = static_cast<void* const*>(listed.data)[at.item];
    const int64_t end = gpu::min(batch.cols, at.col + passes::strip);
    for (; at.col < end; ++at.col) {
      const passes::Place there{at.row, at.col, 0};
      if (gathers) {
        const T nan = gpu::make<T>(gpu::Constants<gpu::RealOf<T>>::nan);
        passes::put(batch, at, item.data == nullptr ? nan : passes::get<T>(item, there));
      } else if (item.data != nullptr) {
        passes::put(item, there, passes::get<T>(batch, at));
      }
    }
  }
};

}  // namespace batchlas::c
