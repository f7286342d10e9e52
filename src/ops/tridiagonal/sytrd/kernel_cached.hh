// The CPU's kernels that finish a reduction in the cache. They take the driver's scratch.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

struct Gebrd;
struct Sytrd;

/// They write the trailing matrix at each step, so beyond the L2 cache the panels that only read it are faster.
BATCHLAS_INLINE bool is_cached(DType type, int64_t entries) { return entries * size_of(type) <= int64_t{2} << 20; }

template <simd::Isa>
void gebrd_in_cache(const Gebrd& call);
template <simd::Isa>
void sytrd_in_cache(const Sytrd& call);

}  // namespace batchlas::ops
