// Householder reflectors on an item with vectors down its columns.
#pragma once

#include "simd/columns.hh"
#include "simd/sums.hh"

namespace batchlas::simd::BATCHLAS_ISA {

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
