// A checked gehrd call.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

/// The results take their active sizes from `a`.
struct Gehrd {
  AnyMatrix a;
  AnyMatrix out;  ///< If not given, `a` is scaled and finite scratch, which becomes H with zeros below.
  AnyMatrix tau;
  AnyMatrix q;                   ///< Need not be given.
  bool keeps_reflectors = true;  ///< If not, `out` is zero below H.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

}  // namespace batchlas::ops
