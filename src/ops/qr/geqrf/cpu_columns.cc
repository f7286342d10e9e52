// An item at a time, with vectors down its columns, which are scaled as in cpu.cc.
#include "batchlas/device/detail/reflector.hh"
#include "ops/qr/geqrf/call.hh"
#include "simd/column_householder.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Scales a column by a power of two, and returns the inverse factor.
template <class P>
ElementOf<P> normalise(const Columns<P>& a, int col) {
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
ScalarOf<P> step(const Columns<P>& a, int k) {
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

template <class P>
void by_columns(const ops::Geqrf& call) {
  Columns<P>::for_each(call.a, call.out, Part::Whole, call.tau.rows,
                       [&](int64_t item, const Columns<P>& a, Lookahead& ahead) {
                         ElementOf<P> units[ops::most_qr_columns];
                         for (int j = 0; j < a.cols(); ++j) units[j] = normalise(a, j);
                         for (int k = 0; k < min(a.rows(), a.cols()); ++k) {
                           gpu::store(gpu::address<ScalarOf<P>>(call.tau, {k, 0, item}), step(a, k));
                           ahead.advance(1);
                         }
                         for (int j = 0; j < a.cols(); ++j) {
                           for (int run = 0; run < min(j / a.width + 1, a.runs()); ++run)
                             a(run, j) = choose(a.below(run, j), a(run, j), a(run, j) * RealOf<P>(units[j]));
                         }
                         a.store(call.out.active(item));
                       });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::geqrf_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_columns<P>(call); });
}
