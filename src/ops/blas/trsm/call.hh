// A checked trsm call, and the kernels that take it.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops {

/// Solves a x = alpha b. A transposed A, and a solve from the right, are passed as transposed views.
struct Trsm {
  AnyMatrix a;  ///< Not read if alpha is 0, and nor is `b`.
  AnyMatrix b;
  AnyMatrix x;  ///< May be `b`, and has its active sizes.
  Coefficient alpha;
  bool upper = false;
  bool unit = false;
  bool conjugate = false;  ///< Of `a`.

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
  BATCHLAS_INLINE bool ragged() const { return a.ragged() || x.ragged(); }
  BATCHLAS_INLINE int64_t order_of(int64_t item) const { return least(a.rows_of(item), x.rows_of(item)); }
};

select::GpuKernel<Trsm> trsm_columns, trsm_streamed, trsm_strips;
select::ScratchKernel<Trsm> trsm_tiles;

template <simd::Isa>
void trsm_lanes(const Trsm& call, const select::Knobs& knobs);
template <simd::Isa>
void trsm_vectors(const Trsm& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
