// A checked spmm call, and the kernels that take it.
#pragma once

#include "batchlas/any_csr.hh"
#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

/// out = alpha a b + beta c, or the same with the transpose of a. A transpose of b is in its strides.
struct Spmm {
  AnyCsr a;
  AnyMatrix b;  ///< Has no rows if alpha is 0, and then `a` is not read.
  AnyMatrix c;
  AnyMatrix out;  ///< May be `c`.
  Coefficient alpha{1};
  Coefficient beta{};
  bool transposed = false;
  bool conjugate_a = false;
  bool conjugate_b = false;

  BATCHLAS_INLINE DType dtype() const { return out.dtype; }
};

select::GpuKernel<Spmm> spmm_gather, spmm_adaptive, spmm_staged, spmm_linked, spmm_scatter, spmm_scatter_rows;

/// Writes the transpose of each item of `from`. A row of `to` has its entries in the order that they had in `from`.
Refusal transpose_sparse(const gpu::Stream& stream, const AnyCsr& from, const AnyCsr& to);

template <simd::Isa>
void spmm_strips(const Spmm& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
