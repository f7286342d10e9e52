// The CPU's kernel for `Move`.
#pragma once

#include "passes/move.hh"
#include "simd/cpu.hh"

namespace batchlas::passes {

/// It is fast if the columns or the rows of `pass.to` are contiguous, and not short.
template <simd::Isa>
void move_lines(const Move& pass);

}  // namespace batchlas::passes
