// Passes that deal a ragged batch into classes by size, and collect the classes' integer results.
#pragma once

#include "passes/pass.hh"

namespace batchlas::passes {

/// Class c has the items whose longer side is above c `step` and at most (c + 1) `step`; the first has the empty ones.
struct SizeClasses {
  AnyMatrix shape;
  int64_t step;
  int64_t count;

  BATCHLAS_INLINE int64_t of(int64_t item) const {
    const int64_t rows = shape.rows_of(item);
    const int64_t cols = shape.cols_of(item);
    return ((rows > cols ? rows : cols) + (rows + cols == 0 ? 0 : -1)) / step;
  }
};

/// Writes each class's active rows and columns, which are 0 for the items of other classes.
struct DealBySize {
  static constexpr const char* name = "deal by size";

  SizeClasses classes;
  int32_t* rows;  ///< A batch for each class.
  int32_t* cols;

  BATCHLAS_INLINE AnyMatrix extent() const { return each_row(classes.shape, classes.count); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const bool member = classes.of(at.item) == at.row;
    const int64_t index = at.row * classes.shape.batch + at.item;
    rows[index] = member ? static_cast<int32_t>(classes.shape.rows_of(at.item)) : 0;
    cols[index] = member ? static_cast<int32_t>(classes.shape.cols_of(at.item)) : 0;
  }
};

/// Takes each item's `info` and pivots from those of its class.
struct CollectBySize {
  static constexpr const char* name = "collect by size";

  SizeClasses classes;
  const int32_t* class_info;    ///< A batch for each class.
  const int32_t* class_pivots;  ///< Each class has the room of `pivots`, and packs its own.
  int32_t* info;                ///< May be null.
  int32_t* pivots;              ///< May be null.

  BATCHLAS_INLINE int64_t steps() const {
    return classes.shape.rows < classes.shape.cols ? classes.shape.rows : classes.shape.cols;
  }
  BATCHLAS_INLINE AnyMatrix extent() const { return each_row(classes.shape, pivots == nullptr ? 1 : steps()); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const AnyMatrix& a = classes.shape;
    const int64_t own = classes.of(at.item);
    if (info != nullptr && at.row == 0) info[at.item] = class_info[own * a.batch + at.item];
    if (pivots == nullptr || at.row >= gpu::min(a.rows_of(at.item), a.cols_of(at.item))) return;
    const int64_t packed = gpu::min(steps(), (own + 1) * classes.step);
    pivots[at.item * steps() + at.row] = class_pivots[own * a.batch * steps() + at.item * packed + at.row];
  }
};

}  // namespace batchlas::passes
