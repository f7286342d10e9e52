// A checked gebrd call.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

struct Gebrd {
  AnyMatrix a;
  AnyMatrix out;  ///< If not given, `a` is tall scratch that `Normalise` has filled, and is worked on in place.
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix tauq;
  AnyMatrix taup;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// Reduces whole items in the registers of a block. `call.a` must be the driver's scratch.
Refusal gebrd_in_registers(const gpu::Stream& stream, const Gebrd& call);

}  // namespace batchlas::ops
