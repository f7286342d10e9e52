// Householder reflectors on an item with vectors down its columns.
#pragma once

#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Calls `add(run, sums)` for each run from `first` on, and adds to `totals`. The sums are made in pieces, as the error
/// of one long sum of equal terms grows with their count.
template <class Value, int Count>
BATCHLAS_INLINE void sum_runs(int first, int end, Value (&totals)[Count], const auto& add) {
  constexpr int piece = 128;
  for (int run = first; run < min(first + piece, end); ++run) add(run, totals);
  for (int start = first + piece; start < end; start += piece) {
    Value sums[Count] = {};
    for (int run = start; run < min(start + piece, end); ++run) add(run, sums);
    for_constants<Count>([&]<int E>(Constant<E>) { totals[E] = totals[E] + sums[E]; });
  }
}

/// Multiplies the columns of `c` from `begin` on by I − tau v vᴴ, where v lies below the diagonal in column k of `v`.
template <class P>
BATCHLAS_INLINE void reflect_columns(const Columns<P>& v, int k, ScalarOf<P> tau, const Columns<P>& c, int begin) {
  const int first = k / v.width;
  const P head = choose(v.below(first, k), v(first, k), choose(v.below(first, k - 1), make<P>(RealOf<P>(1)), P{}));
  for_blocks<block_side<P>>(begin, c.cols(), [&]<int Cols>(Constant<Cols>, int j) {
    P weights[Cols] = {};
    const auto each_column = [&](int run, P* sums, const auto& visit) {
      const P entries = run == first ? head : v(run, k);
      for_constants<Cols>([&]<int E>(Constant<E>) { visit(c(run, j + E), entries, sums[E]); });
    };
    sum_runs(first, v.runs(), weights, [&](int run, P* sums) {
      each_column(run, sums, [](P& x, P entries, P& sum) { sum = add_product(sum, conj(entries), x); });
    });
    for (P& weight : weights) weight = in_every_lane<P>(tau * sum_of_lanes(weight));
    for (int run = first; run < v.runs(); ++run)
      each_column(run, weights, [](P& x, P entries, P& weight) { x = subtract_product(x, entries, weight); });
  });
}

}  // namespace batchlas::simd::BATCHLAS_ISA
