// A checked sytrd_sy2sb call.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

/// The call is on lower triangles. An upper one is passed as its transposed view, with `conjugate` set.
struct ToBand {
  AnyMatrix a;
  AnyMatrix out;  ///< May be `a`.
  AnyMatrix tau;
  int64_t kd;
  AnyMatrix band{};  ///< If given, takes a copy of the band of `out`.
  bool conjugate = false;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

}  // namespace batchlas::ops
