// A checked gels call, and the kernels that take it.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

/// The system's matrix is `tall` or its adjoint, or the conjugate of either.
struct Gels {
  AnyMatrix tall;
  AnyMatrix b;  ///< With the rows of the system.
  AnyMatrix x;  ///< With the rows of `tall`.
  bool adjoint;
  bool conjugate;
  bool in_place;
  int32_t* info;

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
};

select::GpuKernel<Gels> gels_team, gels_block;

}  // namespace batchlas::ops
