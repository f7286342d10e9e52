// Long sums in SIMD packs.
#pragma once

#include "simd/vector.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Calls `add(run, sums)` for each run from `first` on, and adds to `totals`. The sums are made in pieces, as the error
/// of one long sum of equal terms grows with their count.
template <class Index, class Value, int Count>
BATCHLAS_INLINE void sum_runs(Index first, Index end, Value (&totals)[Count], const auto& add) {
  constexpr Index piece = 128;
  for (Index run = first; run < min(first + piece, end); ++run) add(run, totals);
  for (Index start = first + piece; start < end; start += piece) {
    Value sums[Count] = {};
    for (Index run = start; run < min(start + piece, end); ++run) add(run, sums);
    for_constants<Count>([&]<int E>(Constant<E>) { totals[E] = totals[E] + sums[E]; });
  }
}

}  // namespace batchlas::simd::BATCHLAS_ISA
