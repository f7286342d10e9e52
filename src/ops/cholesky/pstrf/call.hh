// A checked pstrf call, and the kernels that take it.
#pragma once

#include "batchlas/gpu/parameter.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

/// An upper triangle is passed as the lower one of the transpose.
struct Pstrf {
  AnyMatrix a;    ///< If ragged, it has the same active rows and columns.
  AnyMatrix out;  ///< Has as many columns as there may be steps. It may be those of `a`.
  int32_t* permutation = nullptr;
  int32_t* ranks = nullptr;
  gpu::Parameter tolerance = -1.0;
  bool relative = false;
  bool permute = false;
  int32_t first_row = 1;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

select::GpuKernel<Pstrf> pstrf_rows;

template <simd::Isa>
void pstrf_lanes(const Pstrf& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
