// A checked potrf call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops {

struct Potrf {
  AnyMatrix a;    ///< If ragged, it has the same active rows and columns.
  AnyMatrix out;  ///< May be `a`.
  Uplo uplo = Uplo::Lower;
  bool fill = false;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
  /// An upper triangle is the lower one of the transpose.
  Potrf lower() const {
    return uplo == Uplo::Lower ? *this : Potrf{a.transposed(), out.transposed(), Uplo::Lower, fill, info};
  }
};

select::GpuKernel<Potrf> potrf_thread;
select::GpuKernel<Potrf> potrf_team;
select::GpuKernel<Potrf> potrf_block;
select::GpuKernel<Potrf> potrf_strips;
select::ScratchKernel<Potrf> potrf_tiles;

template <simd::Isa>
void potrf_lanes(const Potrf& call, const select::Knobs& knobs);
template <simd::Isa>
void potrf_columns(const Potrf& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
