// The entry point of the CPU's family `lanes`.
#pragma once

#include "ops/tridiagonal/steqr_bdsqr/call.hh"

namespace batchlas::ops {

template <simd::Isa>
void spectrum_lanes(const Spectrum& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
