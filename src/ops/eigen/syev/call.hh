// A checked syev call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct Syev {
  AnyMatrix a;
  AnyMatrix w;
  AnyMatrix vectors;  ///< May be `a`. Not given with `Job::None`.
  Uplo uplo = Uplo::Lower;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

select::GpuKernel<Syev> syev_jacobi;
select::GpuKernel<Syev> syev_ql;

/// The part of `syev_jacobi` that gives each item a block.
Refusal syev_jacobi_blocks(const gpu::Stream& stream, const Syev& call);

template <simd::Isa>
void syev_lanes_jacobi(const Syev& call, const select::Knobs& knobs);

template <simd::Isa>
void syev_lanes_ql(const Syev& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
