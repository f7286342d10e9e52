// The last pass of det.
#pragma once

#include "batchlas/gpu/elementary.hh"
#include "device/norms.hh"
#include "ops/lu/gesv/kernel_rescue.hh"

namespace batchlas::ops {

/// A job for `RetryPass`: multiplies the diagonal of U, with the exponents kept apart.
struct MultiplyPivots {
  static constexpr const char* name = "multiply pivots";

  AnyMatrix a;
  AnyMatrix factors;
  const int32_t* pivots;
  AnyMatrix dets;
  AnyMatrix logs;  ///< May be not given.

  BATCHLAS_INLINE static int width() { return 1; }

  template <class T, class Group>
  BATCHLAS_DEVICE bool needs_retry(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(factors.rows_of(item));
    const EntriesOf<T> lu(factors, item);
    Wide<T> product = Wide<T>::of(gpu::make<T>(1));
    PivotRange<R> range;
    for (int k = group.team_lane(); k < n; k += Group::width) {
      const T pivot = lu(k, k);
      range.see(pivot, lu(k, n - 1));
      product = product.times(Wide<T>::of(pivots[item * factors.rows + k] == k + 1 ? pivot : -pivot));
    }
    product = group.team_reduce(product, [](Wide<T> x, Wide<T> y) { return x.times(y); });
    if (group.lane() == 0) write_results(item, product);
    range = range.in(group);
    if (__builtin_expect(range.ordinary(), 1)) return false;
    const auto balance = Balance<R>::of(group, EntriesOf<T>(a, item), n);
    if (!balance.finite() || !balance.even()) return balance.finite();
    return range.least == 0 ? has_tiny_entry(group, lu, n) : !range.in_range();
  }

  template <class T, class Group>
  BATCHLAS_RARE void retry(Group group, int64_t item, ScaledLuRoom room) const {
    const ScaledLu<T> lu(room, static_cast<int>(factors.rows_of(item)));
    group.sync();
    const Wide<T> product = lu.factorise(group, EntriesOf<T>(a, item)) ? lu.determinant(group) : Wide<T>::of(T{});
    if (group.lane() == 0) write_results(item, product);
    group.sync();
  }

 private:
  /// A pivot that dwindles to zero over several steps leaves such entries behind, and one that cancels does not.
  template <class Group, class T>
  BATCHLAS_DEVICE static bool has_tiny_entry(Group& group, const EntriesOf<T>& lu, int n) {
    using R = gpu::RealOf<T>;
    R least = 1;
    BATCHLAS_ROLLED
    for (int col = 0; col < n; ++col) {
      BATCHLAS_ROLLED
      for (int row = group.lane(); row < n; row += group.size()) {
        const R size = device::size1(lu(row, col));
        least = size > 0 && size < least ? size : least;
      }
    }
    least = device::least_in(group, least);
    return least * least < PivotRange<R>::floor;
  }

  template <class T>
  BATCHLAS_DEVICE void write_results(int64_t item, Wide<T> product) const {
    using R = gpu::RealOf<T>;
    const passes::Place at{0, 0, item};
    // NaN reaches both parts, and a zero loses its sign.
    const R zero_or_nan = device::size1(product.mantissa) * 0;
    product.mantissa = product.mantissa + gpu::make<T>(zero_or_nan, zero_or_nan);
    if (!logs.given()) return passes::put(dets, at, product.rounded());
    // From 1 to 2, so that a determinant of 1 has the logarithm 0.
    const T near_one = product.mantissa * R(0.5);
    const R size = device::modulus(near_one);
    passes::put(dets, at, size == 0 ? T{} : gpu::make<T>(gpu::real(near_one) / size, gpu::imag(near_one) / size));
    passes::put(logs, at, gpu::log(size) + static_cast<R>(product.exponent + 1) * R(0.693147180559945309417));
  }
};

}  // namespace batchlas::ops
