// The GPU kernel that solves a whole subtree of divide and conquer for eigenvalues on chip.
#pragma once

#include "ops/tridiagonal/steqr_bdsqr/call.hh"

namespace batchlas::ops {

/// The largest order of which a multiprocessor can work on several items at once.
inline int64_t largest_leaf(DType type) { return type == DType::F32 ? 128 : 64; }

/// The items must be finite, scaled by `UnitScale` and of one order. Their vectors are real, and get any signs.
Refusal solve_leaves(const gpu::Stream& stream, const Spectrum& call);

}  // namespace batchlas::ops
