// A checked geev call.
#pragma once

#include "ops/general/gebal/call.hh"

namespace batchlas::ops {

/// The results are complex, and take their active sizes from `a`.
struct Geev {
  AnyMatrix a;
  AnyMatrix w;
  AnyMatrix left{};  ///< Not given with `Job::None`, and likewise `right`.
  AnyMatrix right{};
  bool permutes = true;
  bool scales = true;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

}  // namespace batchlas::ops
