// The passes that follow the products of the driver.
#pragma once

#include "device/overflow.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// Fails each sound item whose inverse is not finite.
struct CheckInverse {
  static constexpr const char* name = "check inverse";

  AnyMatrix inverse;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(inverse); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t order = inverse.rows_of(at.item);
    bool finite = true;
    BATCHLAS_UNROLL_BY(8)
    for (int64_t k = 0; k < order; ++k) finite &= passes::is_finite(passes::get<T>(inverse, {k, k, at.item}));
    if (!finite && info[at.item] == 0) info[at.item] = device::out_of_range;
  }
};

/// Makes a failed item NaN, and perhaps mirrors the lower triangle of the others.
struct CompleteInverse {
  static constexpr const char* name = "complete inverse";

  AnyMatrix inverse;
  const int32_t* info;
  bool fill;

  BATCHLAS_INLINE AnyMatrix extent() const { return inverse; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    constexpr auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
    const bool failed = info[at.item] != 0;
    if (at.row < at.col || at.row >= inverse.rows_of(at.item) || !(failed || fill)) return;
    for (const int64_t end = gpu::min(at.row + 1, at.col + passes::strip); at.col < end; ++at.col) {
      const T value = failed ? gpu::make<T>(nan, nan) : passes::get<T>(inverse, at);
      if (failed) passes::put(inverse, at, value);
      if (fill && at.col < at.row) passes::put(inverse, {at.col, at.row, at.item}, gpu::conj(value));
    }
  }
};

}  // namespace batchlas::ops
