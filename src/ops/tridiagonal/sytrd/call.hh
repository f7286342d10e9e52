// A checked sytrd call.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

/// The call is on lower triangles. An upper one is passed as a view with other strides.
struct Sytrd {
  AnyMatrix a;
  AnyMatrix out;  ///< If not given, `a` is column-major scratch that `Normalise` has filled, and is worked on in place.
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix tau;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// Reduces whole items in the registers of a block. `call.a` must be the driver's scratch.
Refusal sytrd_in_registers(const gpu::Stream& stream, const Sytrd& call);

}  // namespace batchlas::ops
