#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// The largest part of the numbers seen, or infinity if one was not finite. So one maximum over a group tells both.
template <class R>
BATCHLAS_DEVICE R largest_or_infinity(const Magnitude<R>& seen) {
  return select(seen.finite(), seen.largest, R(Constants<R>::infinity));
}

}  // namespace batchlas::device
