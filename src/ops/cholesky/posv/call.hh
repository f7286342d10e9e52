// A checked posv call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops {

struct Posv {
  AnyMatrix a;
  AnyMatrix b;
  AnyMatrix x;
  bool in_place =
      true;  ///< `x` is `b`, the factors overwrite `a`, and a failed item keeps its `b`. Else its `x` is NaN.
  Uplo uplo = Uplo::Lower;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }

  /// `count` items from `first` on.
  Posv items(int64_t first, int64_t count) const {
    Posv part = *this;
    part.a = a.items(first, count);
    part.b = b.items(first, count);
    part.x = x.items(first, count);
    if (info != nullptr) part.info += first;
    return part;
  }
};

select::GpuKernel<Posv> posv_thread;
select::GpuKernel<Posv> posv_team;
select::GpuKernel<Posv> posv_block;
select::GpuKernel<Posv> posv_strips;
select::ScratchKernel<Posv> posv_tiles;

template <simd::Isa>
void posv_lanes(const Posv& call, const select::Knobs& knobs);
template <simd::Isa>
void posv_columns(const Posv& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
