// The passes of Chebyshev subspace iteration.
#pragma once

#include "ops/eigen/syevx/kernel_ritz_pairs.hh"

namespace batchlas::ops {

/// A Chebyshev polynomial that is small from a cut to the top of the spectrum.
template <class R>
struct Filter {
  R centre;
  R inverse_radius;
  R degree;
};

struct DesignFilter {
  static constexpr const char* name = "design filter";

  SearchState search_state;
  AnyMatrix filters;
  int64_t wanted;
  int degree;
  bool widens;  ///< Raises the cut where the last wanted value may belong to a cluster that outruns the block.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(filters); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const Bounds<R> range = search_state.gershgorin.bounds_of<R>(at.item);
    const Pair<R>* const pairs = search_state.pairs_of<R>(at.item);
    R cut = pairs[search_state.progress_of<R>(at.item).top].value;
    if (widens && cut - pairs[wanted - 1].value < pairs[wanted - 1].residual)
      cut += 2 * (range.high - cut) / static_cast<R>(degree * degree);
    // The spectrum may be far narrower than its norm, and rounding then carries a product beyond its bounds.
    const R margin = 32 * gpu::Constants<R>::epsilon * range.norm();
    const R radius = gpu::max((range.high - cut) / 2, (range.high - range.low) * R(0x1p-11)) + margin;
    // The degree is limited, so that the lowest vector does not swamp the others and nothing overflows.
    const auto growth = [&](R value) {
      const R t = 1 + gpu::max(cut - value, R(0)) / radius;
      return t + device::root_of(t * t - 1);
    };
    const R lowest = growth(pairs[0].value);
    const R bound = growth(range.low - margin);
    int steps = 1;
    for (R gain = lowest * lowest, most = bound * bound; steps < degree; ++steps, gain *= lowest, most *= bound) {
      if (gain * gain * gpu::Constants<R>::epsilon > 1 || most > R(sizeof(R) == 4 ? 1e30 : 1e250)) break;
    }
    static_cast<Filter<R>*>(filters.data)[at.item] = {cut + radius, 1 / radius, static_cast<R>(steps)};
  }
};

/// One step of the recurrence, which overwrites `older`. An item that has had its steps keeps its vectors.
struct FilterStep {
  static constexpr const char* name = "filter step";

  AnyMatrix filters;
  AnyMatrix product;  ///< Of the matrix with `newer`. All three are packed.
  AnyMatrix newer;
  AnyMatrix older;
  int step;

  BATCHLAS_INLINE AnyMatrix extent() const { return older; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const Filter<R> filter = static_cast<const Filter<R>*>(filters.data)[at.item];
    const int64_t first = at.item * older.stride + at.col * older.ld + at.row;
    T next[passes::strip];
    BATCHLAS_UNROLL
    for (int j = 0; j < passes::strip; ++j) {
      if (at.col + j >= older.cols) break;
      const auto entry = [&](const AnyMatrix& x) { return x.item<T>(0)[first + j * older.ld]; };
      const T mapped = (entry(product) - entry(newer) * filter.centre) * filter.inverse_radius;
      next[j] =
          static_cast<R>(step) >= filter.degree ? entry(newer) : (step == 0 ? mapped : mapped * R(2) - entry(older));
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < passes::strip; ++j) {
      if (at.col + j < older.cols) older.item<T>(0)[first + j * older.ld] = next[j];
    }
  }
};

}  // namespace batchlas::ops
