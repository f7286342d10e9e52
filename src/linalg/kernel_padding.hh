// The pass that writes the padding of a ragged batch.
#pragma once

#include "passes/pass.hh"

namespace batchlas::linalg {

/// Copies the active part of each item to a whole one, which has zeros elsewhere but for its diagonal.
struct Pad {
  static constexpr const char* name = "pad";

  AnyMatrix from;  ///< May be `to`.
  AnyMatrix to;
  int diagonal;

  BATCHLAS_INLINE AnyMatrix extent() const { return to; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t active = at.row < from.rows_of(at.item) ? from.cols_of(at.item) : 0;
    const int64_t end = gpu::min(to.cols, at.col + passes::strip);
    BATCHLAS_UNROLL_BY(4)
    for (at.col = from.data == to.data ? gpu::max(at.col, active) : at.col; at.col < end; ++at.col)
      passes::put(to, at, at.col < active ? passes::get<T>(from, at) : gpu::make<T>(at.row == at.col ? diagonal : 0));
  }
};

}  // namespace batchlas::linalg
