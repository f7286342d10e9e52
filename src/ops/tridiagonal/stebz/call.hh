// A checked stebz call.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

struct Stebz {
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix w;
  bool by_value = false;
  int64_t first = 0;
  double low = 0;
  double high = 0;
  int32_t* counts = nullptr;  ///< May be null, as may `info`.
  int32_t* info = nullptr;
  double tolerance = 0;

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
};

}  // namespace batchlas::ops
