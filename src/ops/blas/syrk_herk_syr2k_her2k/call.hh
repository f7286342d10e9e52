// The updates of rank k and 2k as other ops call them, and the kernel that only the first has.
#pragma once

#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

struct Herk : StructuredProduct {};
struct Her2k : StructuredProduct {};

/// The lower triangle of out = alpha a aᴴ + beta c.
inline Herk lower_update(double alpha, const AnyMatrix& a, double beta, const AnyMatrix& c, const AnyMatrix& out) {
  const bool complex = is_complex(a.dtype);
  return {{{.a = a,
            .b = a.transposed(),
            .c = c,
            .out = out,
            .alpha = {alpha},
            .beta = {beta},
            .conjugate_b = complex,
            .result = complex ? Form::Hermitian : Form::Symmetric},
           {.a = a, .b = {}, .c = c, .out = out, .alpha = {alpha}}}};
}

select::GpuKernel<Product> update_direct;

}  // namespace batchlas::ops
