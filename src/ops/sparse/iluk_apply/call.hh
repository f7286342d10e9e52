// A checked iluk_apply call.
#pragma once

#include "batchlas/any_csr.hh"

namespace batchlas::ops {

/// The columns of `AnyIlu::schedule`. The ends of the levels follow their order.
enum ScheduleColumn : uint8_t { DiagonalPlaces = 0, ForwardOrder = 1, BackwardOrder = 3, ScheduleColumns = 5 };

struct IluApply {
  AnyIlu factors;
  AnyMatrix b;
  AnyMatrix x;  ///< May be `b`.

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
};

}  // namespace batchlas::ops
