// A checked gemv call, and the kernels that take it.
#pragma once

#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

/// A general product with one column, whose `b` is not conjugated.
struct Gemv : Product {};

select::GpuKernel<Gemv> gemv_team, gemv_chunks;

template <simd::Isa>
void gemv_vectors(const Gemv& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
