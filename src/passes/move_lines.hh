// The CPU's kernel for `Move`.
#pragma once

#include "passes/move.hh"
#include "simd/cpu.hh"

namespace batchlas::passes {

/// The columns or the rows of `pass.to` must be contiguous.
template <simd::Isa>
void move_lines(const Move& pass);

}  // namespace batchlas::passes
