// The pass that turns singular values into a norm or a condition number.
#pragma once

#include "passes/group_pass.hh"

namespace batchlas::ops {

/// The spectral norm or condition number, from the singular values. Both are 0 for an empty item.
struct TakeExtremes {
  static constexpr const char* name = "take extremes";

  AnyMatrix a;
  AnyMatrix values;
  AnyMatrix results;
  bool ratio;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(values); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t count = gpu::min(a.rows_of(at.item), a.cols_of(at.item));
    const R largest = count > 0 ? passes::get<R>(values, at) : 0;
    const R smallest = count > 0 && ratio ? passes::get<R>(values, {count - 1, 0, at.item}) : 1;
    passes::put(results, at, smallest == 0 ? gpu::Constants<R>::infinity : largest / smallest);
  }
};

}  // namespace batchlas::ops
