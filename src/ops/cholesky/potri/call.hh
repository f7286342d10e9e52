// A checked potri call, and the kernels that take it. Each finds W = L⁻¹, and then Wᴴ W. Whatever is not finite in W
// reaches the diagonal of that product.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

/// An upper triangle is passed as the lower one of the transpose.
struct Potri {
  AnyMatrix factor;  ///< If ragged, it has the same active rows and columns.
  AnyMatrix out;     ///< May be `factor`.
  bool fill = false;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return factor.dtype; }
  BATCHLAS_INLINE int64_t order() const { return factor.rows; }
};

select::GpuKernel<Potri> potri_columns;

template <simd::Isa>
void potri_lanes(const Potri& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
