// Operands whose batch has several axes.
#pragma once

#include "batchlas/any_matrix.hh"
#include "batchlas/gpu/compiler.hh"

namespace batchlas::passes {

inline constexpr int most_axes = 8;

/// The shape of a batch. Axis 0 is the one along which the items' numbers are consecutive.
struct Batch {
  int axes = 0;
  int64_t extents[most_axes]{};

  BATCHLAS_INLINE int64_t items() const {
    int64_t count = 1;
    for (int axis = 0; axis < axes; ++axis) count *= extents[axis];
    return count;
  }
};

/// A matrix for each item of a `Batch`. Only a batch of at most one axis can have active sizes.
struct Stack {
  AnyMatrix item{};              ///< The first one. Its `batch` and `stride` mean nothing.
  int64_t strides[most_axes]{};  ///< 0 along the axes over which it is shared.

  /// The active part of item `index`.
  BATCHLAS_INLINE AnyMatrix at(const Batch& batch, int64_t index) const {
    AnyMatrix found = item;
    found.rows = item.rows_of(index);
    found.cols = item.cols_of(index);
    found.active_rows = found.active_cols = nullptr;
    found.batch = 1;
    found.stride = 0;
    BATCHLAS_UNROLL
    for (int axis = 0; axis < most_axes; ++axis) {
      if (axis >= batch.axes) continue;
      const int64_t outer = axis + 1 < batch.axes ? index / batch.extents[axis] : 0;
      found.stride += (index - outer * batch.extents[axis]) * strides[axis];
      index = outer;
    }
    return found.items(1, 1);
  }
};

}  // namespace batchlas::passes
