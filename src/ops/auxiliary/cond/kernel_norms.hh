// The last pass of cond.
#pragma once

#include "batchlas/gpu/elementary.hh"
#include "ops/auxiliary/norm/kernel_partial_norm.hh"
#include "ops/lu/gesv/kernel_rescue.hh"

namespace batchlas::ops {

/// Multiplies the norms of A and of its inverse. A was divided by the power of two below its norm before it was
/// inverted.
struct MultiplyNorms {
  static constexpr const char* name = "multiply norms";

  AnyMatrix scaled;  ///< Transposed for the infinity norm.
  bool frobenius;
  AnyMatrix norms;
  AnyMatrix inverse_norms;
  const int32_t* info;
  AnyMatrix conditions;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(scaled); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    R norm = passes::get<R>(norms, at);
    // A norm that overflowed, or lost digits, is taken again of the scaled item.
    if (norm == gpu::Constants<R>::infinity || (norm > 0 && norm < PivotRange<R>::floor)) {
      norm = frobenius ? measure<T, Norm::Frobenius>(at.item) : measure<T, Norm::One>(at.item);
    } else {
      norm *= device::UnitScale<R>(norm).factor;
    }
    const R product = norm * passes::get<R>(inverse_norms, at);
    const bool bounded = info[at.item] == 0 && passes::is_finite(product);
    passes::put(conditions, at, bounded ? product : norm + gpu::Constants<R>::infinity);
  }

 private:
  template <class T, Norm Kind>
  BATCHLAS_DEVICE gpu::RealOf<T> measure(int64_t item) const {
    PartialNorm<gpu::RealOf<T>, Kind> whole;
    BATCHLAS_ROLLED
    for (int64_t col = 0; col < scaled.cols_of(item); ++col) {
      PartialNorm<gpu::RealOf<T>, Kind> column;
      BATCHLAS_ROLLED
      for (int64_t row = 0; row < scaled.rows_of(item); ++row) column.see(passes::get<T>(scaled, {row, col, item}));
      whole.join_columns(column);
    }
    return whole.norm();
  }
};

}  // namespace batchlas::ops
