// Checked calls on a Schur form.
#pragma once

#include "ops/general/gebal/call.hh"

namespace batchlas::ops {

struct Trevc {
  AnyMatrix t;
  AnyMatrix z;  ///< This and the next two need not be given.
  AnyMatrix left;
  AnyMatrix right;
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return t.dtype; }
};

/// The results take their active sizes from `t`.
struct Trsen {
  AnyMatrix t;
  AnyMatrix out;  ///< May be `t`.
  AnyMatrix w;    ///< This and `z` need not be given.
  AnyMatrix z;
  const int32_t* select = nullptr;  ///< If it is null, `region` is the letter of a `Sort`.
  char region = 'N';
  int32_t* count = nullptr;
  int32_t* info = nullptr;
  bool continues =
      false;  ///< `info` is that of the op that gave `t`, and an item that has failed there keeps its code.

  BATCHLAS_INLINE DType dtype() const { return t.dtype; }
};

}  // namespace batchlas::ops
