// Scaling can give an eigenvector a large residual in the matrix as it was given (Watkins 2006). Such an item is solved
// again with less scaling.
#pragma once

#include "device/quick_scale.hh"
#include "ops/general/geev/kernel_crew.hh"

namespace batchlas::device {

/// Whether LAPACK's test ratio of a column of `vectors` is above about half of what it allows. `unit` is a power of two
/// near the size of the items.
template <class T, class Items, class R>
BATCHLAS_DEVICE auto has_large_residual(const Items& items, int n, const AnyMatrix& a, const QuickScale<R>& unit,
                                        const AnyMatrix& vectors, int col, Complex<R> value, bool left) {
  using C = Complex<R>;
  R error{};
  R length{};
  R matrix_norm{};
  RolledLoops::steps(0, n, [&](int i) {
    const auto component = [&](int k) { return conj_if(left, items.template get<C>(vectors, k, col)); };
    C sum = -(value * unit.factor) * component(i);
    R line{};
    RolledLoops::steps(0, n, [&](int k) {
      const T entry = items.template get<T>(a, left ? k : i, left ? i : k) * unit.factor;
      sum = sum + entry * component(k);
      line = line + size1(items.template get<T>(a, left ? i : k, left ? k : i) * unit.factor);
    });
    error = error + size1(sum);
    length = length + size1(component(i));
    matrix_norm = max(matrix_norm, line);
  });
  return error > R(6 * Constants<R>::epsilon) * R(items.order) * matrix_norm * length;
}

}  // namespace batchlas::device
