// A checked sytrd call.
#pragma once

#include "select/scratch_kernel.hh"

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
/// The largest order that it takes.
inline int most_in_registers(DType type) { return type == DType::C128 ? 96 : 128; }

struct ResidentStage {
  int64_t batch;  ///< What to plan for. The plan decides the order of the sums.
  select::Scratch scratch{};
  int columns = 0;
};

/// Reduces the first columns while some blocks keep the items on chip, until fewer blocks could. It sets the stage's
/// `columns`, and treats its `scratch` as a `ScratchKernel` does. `call.a` must be the driver's scratch.
Refusal sytrd_resident(const gpu::Stream& stream, const Sytrd& call, ResidentStage& stage);

}  // namespace batchlas::ops
