// What the CPU's eigensolvers share: the way from a group's items to a scaled tile, and from a spectrum to the results.
#pragma once

#include "ops/eigen/syev/call.hh"
#include "simd/spectrum.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class P, int Order>
class Eigenproblem {
 public:
  using R = RealOf<P>;

  /// Fills the lower triangle of `a`, scaled by `UnitScale` and then by the power of two `boost`. An item that is not
  /// finite becomes zero.
  BATCHLAS_INLINE Eigenproblem(const ops::Syev& call, Group group, Tile<P> a, R boost)
      : call_(call), group_(group), boost_(boost) {
    const int n = order();
    load<Order, Order, Part::Lower>(as_lower(call.a, call.uplo), group, a);
    Magnitude<R> magnitude;
    for (int j = 0; j < n; ++j) {
      a(j, j) = make<P>(real(a(j, j)));
      Magnitude<R> column;
      for (int i = j; i < n; ++i) column.see(a(i, j));
      magnitude.see(column.largest + column.zero_or_nan);
    }
    finite_ = magnitude.finite();
    const UnitScale<R> scale(select(finite_, magnitude.largest, R(1)));
    unscale_ = scale.inverse;
    for (int j = 0; j < n; ++j) {
      for (int i = j; i < n; ++i) {
        a(i, j) = conj_if(call.uplo == Uplo::Upper, choose(finite_, a(i, j), P{}) * scale.factor * boost);
      }
    }
  }

  BATCHLAS_INLINE MaskOf<P> finite() const { return finite_; }
  BATCHLAS_INLINE int order() const { return order_or<Order>(call_.a.rows); }

  /// Stores the eigenvalues `d` in ascending order, the columns of `z` with them if they are wanted, and the status.
  /// At any order there may be only `count` of them, if that is not 0.
  BATCHLAS_INLINE void finish(R* d, Tile<P> z, R unconverged, int count = 0) const {
    const int n = count > 0 ? count : order();
    const R info = select(finite_, unconverged, R(-1));
    const auto failed = info != R(0);
    report(call_.info, group_, info);
    for (int j = 0; j < n; ++j) d[j] = select(failed, R(0), d[j]);
    const R shrink = reciprocal(boost_);
    const auto value = [&](int j) { return select(failed, not_a_number<R>(), (d[j] * shrink + R(0)) * unscale_); };
    const bool vectors = call_.vectors.given();
    for (int j = 0; vectors && j < n; ++j) align(&z(0, j), order(), failed);
    if constexpr (is_tiny<Order>) {
      sort_in_registers<Order>(d, [&](MaskOf<P> lanes, int j) {
        if (vectors) exchange_where(lanes, &z(0, j), &z(0, j + 1), Order);
      });
      R values[Order];
      for (int j = 0; j < n; ++j) values[j] = value(j);
      store<Order, 1>(call_.w, group_, Tile<R>{values, 1, Order});
      if (vectors) store<Order, Order>(call_.vectors, group_, z);
    } else {
      for (int j = 0; j < n; ++j) {
        const SortedPlace<R> place(group_, d, n, j);
        place.store_value(call_.w, value(j));
        if (vectors) place.store_column(call_.vectors, &z(0, j), order());
      }
    }
  }

 private:
  const ops::Syev& call_;
  Group group_;
  R boost_;
  R unscale_;
  MaskOf<P> finite_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
