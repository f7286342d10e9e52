// A checked stein call.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

struct Stein {
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix w;
  AnyMatrix z;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
};

}  // namespace batchlas::ops
