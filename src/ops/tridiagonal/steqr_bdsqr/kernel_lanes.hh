// The entry point of the CPU's family `lanes`.
#pragma once

#include "ops/tridiagonal/steqr_bdsqr/call.hh"

namespace batchlas::ops {

/// The largest order that it takes.
inline constexpr int most_in_lanes = 32;

template <simd::Isa>
void spectrum_lanes(const Spectrum& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
