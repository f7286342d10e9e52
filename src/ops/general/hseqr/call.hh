// A checked hseqr call.
#pragma once

#include "ops/general/gebal/call.hh"

namespace batchlas::ops {

struct Hseqr {
  AnyMatrix h;
  /// If not given, `h` is scaled and finite scratch with zeros below it, which becomes T. Then `z` is scratch too and
  /// accumulates, and `info` is written only for an item that fails.
  AnyMatrix t{};
  AnyMatrix w{};
  AnyMatrix z{};  ///< Need not be given.
  bool accumulates = true;
  bool whole = true;  ///< If not, only the blocks on the diagonal of T are right.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return h.dtype; }
};

}  // namespace batchlas::ops
