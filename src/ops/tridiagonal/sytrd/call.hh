// A checked sytrd call.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

/// Of lower triangles. An upper one is in the operands' strides.
struct Sytrd {
  AnyMatrix a;
  AnyMatrix out;  ///< If not given, `a` is column-major scratch that `Normalise` has filled, and is worked on in place.
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix tau;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// For scratch.
Refusal sytrd_in_registers(const gpu::Stream& stream, const Sytrd& call);

}  // namespace batchlas::ops
