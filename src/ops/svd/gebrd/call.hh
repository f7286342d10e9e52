// A checked gebrd call.
#pragma once

#include "select/scratch_kernel.hh"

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

/// One launch of `gebrd_resident`.
struct CrewStage {
  bool spreads;  ///< A small batch may have more blocks for each item, which changes the order of the sums.
  select::Scratch scratch{};
  int64_t steps = 0;  ///< It sets how many columns it reduces. The rest is better taken by fewer blocks.
};

/// Reduces the first columns of items that stay in the shared memory of a few blocks, or else in the cache. `call.a`
/// must be the driver's scratch.
Refusal gebrd_resident(const gpu::Stream& stream, const Gebrd& call, CrewStage& stage);

}  // namespace batchlas::ops
