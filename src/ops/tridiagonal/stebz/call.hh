// A checked stebz call.
#pragma once

#include "batchlas/any_matrix.hh"
#include "batchlas/gpu/parameter.hh"

namespace batchlas::ops {

struct Stebz {
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix w;
  bool by_value = false;
  int64_t first = 0;
  gpu::Parameter low{};
  gpu::Parameter high{};
  int32_t* counts = nullptr;  ///< May be null, as may `info`.
  int32_t* info = nullptr;
  gpu::Parameter tolerance{};

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
};

}  // namespace batchlas::ops
