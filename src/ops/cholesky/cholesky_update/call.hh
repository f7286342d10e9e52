// A checked cholesky_update call, and the kernels that take it.
#pragma once

#include "select/scratch_kernel.hh"

namespace batchlas::ops {

/// An upper triangle is passed as the lower one of the transpose, which is the factor of the conjugate matrix.
struct CholeskyUpdate {
  AnyMatrix a;    ///< If ragged, it has the same active rows and columns.
  AnyMatrix out;  ///< May be `a`.
  AnyMatrix v;
  bool conjugate = false;  ///< Of `v`.
  bool downdate = false;
  bool fill = false;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

select::GpuKernel<CholeskyUpdate> cholesky_update_team;
select::ScratchKernel<CholeskyUpdate> cholesky_update_block;

template <simd::Isa>
void cholesky_update_lanes(const CholeskyUpdate& call, const select::Knobs& knobs);
template <simd::Isa>
void cholesky_update_columns(const CholeskyUpdate& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
