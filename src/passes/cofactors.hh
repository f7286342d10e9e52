// Which items' inverses give the higher derivatives of their determinants.
#pragma once

#include <type_traits>

#include "device/norms.hh"
#include "passes/item_pass.hh"

namespace batchlas::passes {

/// The items whose cofactors are not the determinant times the inverse to working accuracy. That product loses a
/// factor of the condition number, as the two have their own rounding errors.
struct FindHardCofactors {
  static constexpr const char* name = "find hard cofactors";
  static constexpr bool real_only = false;

  AnyMatrix a;
  AnyMatrix inverse;
  AnyMatrix det;
  AnyMatrix hard;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {a.dtype, a.batch, threads_for(a.rows * a.cols), 4 * a.rows * a.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    constexpr R ordinary = sizeof(R) == 4 ? 0x1p10 : 0x1p16;
    const R norm = largest<T>(group, a, item);
    const R condition = norm * largest<T>(group, inverse, item);
    const T determinant = get<T>(det, {0, 0, item});
    const R size = device::modulus(determinant);
    const bool out_of_range = size < gpu::Constants<R>::smallest || size == gpu::Constants<R>::infinity;
    const bool is_hard = out_of_range || (size > 0 && !(condition < ordinary));
    if (group.lane() == 0) put(hard, {0, 0, item}, is_hard ? R{1} : R{0});
  }

 private:
  /// Sizes are compared as integers, among which NaN is the largest.
  template <class T, class Group>
  BATCHLAS_DEVICE static gpu::RealOf<T> largest(Group& group, const AnyMatrix& x, int64_t item) {
    using Bits = std::conditional_t<sizeof(gpu::RealOf<T>) == 4, uint32_t, uint64_t>;
    Bits peak = 0;
    along_rows(group, x, [&](int64_t i, int64_t j) {
      peak = gpu::max(gpu::bit_cast<Bits>(device::modulus(get<T>(x, {i, j, item}))), peak);
    });
    return gpu::bit_cast<gpu::RealOf<T>>(group.max(peak));
  }
};

}  // namespace batchlas::passes
