// Householder reflectors on an item with vectors down its columns.
#pragma once

#include "batchlas/device/detail/reflector.hh"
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

/// Scales a column by a power of two, and returns the inverse factor.
template <class P>
ElementOf<P> normalise_column(const Columns<P>& a, int col) {
  Magnitude<RealOf<P>> sizes;
  for (int run = 0; run < a.runs(); ++run) sizes.see(a(run, col));
  ElementOf<P> largest = 0;
  for (int lane = 0; lane < a.width; ++lane) largest = max<ElementOf<P>>(largest, sizes.largest.lanes[lane]);
  const UnitScale<ElementOf<P>> scale(largest);
  const RealOf<P> factor(scale.factor + sum_of_lanes(sizes.zero_or_nan));
  for (int run = 0; run < a.runs(); ++run) a(run, col) = a(run, col) * factor;
  return scale.inverse;
}

/// Computes reflector k, applies it to the trailing columns, and returns its tau.
template <class P>
ScalarOf<P> householder_step(const Columns<P>& a, int k) {
  using T = ScalarOf<P>;
  const int first = k / a.width;
  const MaskOf<P> below = a.below(first, k);
  RealOf<P> tail[] = {norm(choose(below, a(first, k), P{}))};
  sum_runs(first + 1, a.runs(), tail, [&](int run, RealOf<P>* sum) { *sum = *sum + norm(a(run, k)); });
  const Reflector<T> reflector(a.get(k, k), sum_of_lanes(tail[0]));
  const P scale = in_every_lane<P>(reflector.scale);
  a(first, k) = choose(below, a(first, k) * scale, a(first, k));
  for (int run = first + 1; run < a.runs(); ++run) a(run, k) = a(run, k) * scale;
  a.set(k, k, make<T>(reflector.beta));
  reflect_columns(a, k, conj(reflector.tau), a, k + 1);
  return reflector.tau;
}

/// Multiplies a column down to its diagonal.
template <class P>
BATCHLAS_INLINE void scale_triangle(const Columns<P>& a, int col, ElementOf<P> factor) {
  for (int run = 0; run < min(col / a.width + 1, a.runs()); ++run)
    a(run, col) = choose(a.below(run, col), a(run, col), a(run, col) * RealOf<P>(factor));
}

}  // namespace batchlas::simd::BATCHLAS_ISA
