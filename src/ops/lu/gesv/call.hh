// A checked gesv call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops {

struct Gesv {
  AnyMatrix a;
  AnyMatrix b;  ///< If not given, the identity.
  AnyMatrix x;
  bool in_place =
      true;  ///< `x` is `b`, the factors overwrite `a`, and a failed item keeps its `b`. Else its `x` is NaN.
  Transpose trans = Transpose::NoTrans;
  int32_t* pivots = nullptr;  ///< May be null.
  int32_t* info = nullptr;    ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }

  /// `count` items from `first` on.
  Gesv items(int64_t first, int64_t count) const {
    Gesv part = *this;
    part.a = a.items(first, count);
    part.b = b.items(first, count);
    part.x = x.items(first, count);
    if (pivots != nullptr) part.pivots += first * a.rows;
    if (info != nullptr) part.info += first;
    return part;
  }
};

struct Inv : Gesv {};

select::GpuKernel<Gesv> gesv_thread, gesv_team, gesv_block;
select::GpuKernel<Gesv> inv_thread, inv_team, inv_block;
select::ScratchKernel<Gesv> gesv_resident, inv_resident;

template <simd::Isa>
void gesv_lanes(const Gesv& call, const select::Knobs& knobs);
template <simd::Isa>
void gesv_columns(const Gesv& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
