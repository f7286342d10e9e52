// Copies and products for a CPU kernel to call on parts of one item.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "passes/move_lines.hh"
#include "simd/group.hh"

namespace batchlas::simd::BATCHLAS_ISA {

inline constexpr Isa this_isa = Isa::BATCHLAS_ISA;

BATCHLAS_INLINE void move(const passes::Move& pass) {
  if (!pass.to.empty()) passes::move_lines<this_isa>(pass);
}
BATCHLAS_INLINE void multiply(const ops::Product& call) {
  if (!call.out.empty()) ops::product_blocked<this_isa>(call, {});
}

}  // namespace batchlas::simd::BATCHLAS_ISA
