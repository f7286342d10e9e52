// A checked ormtr_sb2st call.
#pragma once

#include "ops/qr/ormqr/call.hh"

namespace batchlas::ops {

/// A product with the Q whose reflectors `FromBand` left in `v`. `tau` is not given.
struct BandProduct : Ormqr {
  int64_t kd = 1;
};

}  // namespace batchlas::ops
