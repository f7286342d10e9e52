// The GPU kernel that solves a whole subtree of divide and conquer on chip, and what it shares with the merges.
#pragma once

#include "batchlas/gpu/real.hh"
#include "ops/tridiagonal/steqr_bdsqr/call.hh"

namespace batchlas::ops {

/// Drops a component of a unit vector that is far below a rounding. Chains of rotations make floats so small that a
/// product on the tensor cores would be computed again, far more slowly.
template <class R>
BATCHLAS_DEVICE R without_dust(R component) {
  return sizeof(R) == 4 && gpu::abs(component) < R(0x1p-33) ? 0 : component;
}

/// The largest order of which a multiprocessor can work on several items at once.
inline int64_t largest_leaf(DType type) { return type == DType::F32 ? 128 : 64; }

/// The items must be finite, scaled by `UnitScale` and of one order. Their vectors are real, and get any signs.
Refusal solve_leaves(const gpu::Stream& stream, const Spectrum& call);

}  // namespace batchlas::ops
