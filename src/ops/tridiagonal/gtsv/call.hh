// A checked gtsv call, and the kernels that take it.
#pragma once

#include "device/tridiagonal_lu.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct Gtsv {
  AnyMatrix dl;
  AnyMatrix d;
  AnyMatrix du;
  AnyMatrix b;
  AnyMatrix x;              ///< May be `b`, and has the active rows of `d`.
  bool in_place = true;     ///< A failed item keeps its `b`. Else its `x` is NaN.
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
  BATCHLAS_INLINE int64_t order() const { return d.rows; }
};

select::GpuKernel<Gtsv> gtsv_staged, gtsv_twice;

template <simd::Isa>
void gtsv_lanes(const Gtsv& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
