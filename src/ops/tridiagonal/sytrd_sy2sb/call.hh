// The checked calls of the two-stage reduction.
#pragma once

#include "ops/qr/ormqr/call.hh"

namespace batchlas::ops {

/// Of lower triangles. An upper one is in the operands' strides, and `conjugate` is set.
struct ToBand {
  AnyMatrix a;
  AnyMatrix out;  ///< May be `a`.
  AnyMatrix tau;
  int64_t kd;
  AnyMatrix band{};  ///< If given, takes a copy of the band of `out`.
  bool conjugate = false;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

struct FromBand {
  AnyMatrix a;  ///< Square, but only its main diagonal and the `kd` below that exist.
  int64_t kd;
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix reflectors;  ///< Need not be given.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// A product with the Q whose reflectors `FromBand` left in `v`. `tau` is not given.
struct BandProduct : Ormqr {
  int64_t kd = 1;
};

}  // namespace batchlas::ops
