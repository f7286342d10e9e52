// A checked gees call.
#pragma once

#include "ops/general/gebal/call.hh"

namespace batchlas {
enum class Sort : char;
}

namespace batchlas::ops {

/// The results take their active sizes from `a`.
struct Gees {
  AnyMatrix a;
  AnyMatrix t;  ///< May be `a`.
  AnyMatrix w;  ///< Complex. A driver need not give it.
  AnyMatrix z;  ///< Not given with `Job::None`.
  Sort sort{'N'};
  int32_t* count = nullptr;  ///< May be null.
  int32_t* info = nullptr;   ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
  BATCHLAS_INLINE bool sorts() const { return sort != Sort{'N'}; }
};

}  // namespace batchlas::ops
