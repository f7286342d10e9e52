// A checked sytrd_sb2st call.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

struct FromBand {
  AnyMatrix a;  ///< Square, but only its main diagonal and the `kd` below that exist.
  int64_t kd;
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix reflectors;  ///< Need not be given.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

}  // namespace batchlas::ops
