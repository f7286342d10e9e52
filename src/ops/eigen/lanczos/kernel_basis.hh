// One step of Lanczos's method.
#pragma once

#include "ops/eigen/syevx/kernel_matrix.hh"

namespace batchlas::ops {

/// On entry, column `step` of `basis` is A times the column before it, or the start vector. This pass orthonormalises
/// it against all earlier columns, and stores the new entries of the tridiagonal matrix. On a breakdown, when only
/// rounding is left of the column, it takes a random vector instead.
struct ExtendBasis {
  static constexpr const char* name = "extend basis";
  static constexpr bool real_only = false;

  AnyMatrix basis;  ///< With a column more than `d` has entries.
  GershgorinDiscs gershgorin;
  AnyMatrix d;
  AnyMatrix e;
  int step;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {basis.dtype, basis.batch, basis.rows, 2 * basis.rows * (step + 4), basis.cols * size_of(basis.dtype)};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(basis.rows);
    const auto q = passes::Packed<T>::of(basis, item);
    T* const y = &q(0, step);
    T* const dots = group.template local_memory<T>();
    R diagonal = 0;
    const auto project = [&] {
      group.sync();
      group.adjoint_times(q, n, step, y, dots);
      group.sync();
      diagonal = step > 0 ? gpu::real(dots[step - 1]) : 0;
      R square = 0;
      group.times(
          q, n, step, [&](int j) { return dots[j]; },
          [&](int i, T along) { square += gpu::norm(y[i] = y[i] - along); });
      return device::root_of(group.sum(square));
    };
    R length = project();
    if (step > 0 && group.lane() == 0) d.item<R>(item)[step - 1] = diagonal;
    if (step == d.rows) return;

    R floor = gpu::Constants<R>::epsilon * gershgorin.bounds_of<R>(item).norm();
    R beside = 0;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      // If a second projection shortens the vector much, the first one left only rounding (Kahan and Parlett).
      R again = project();
      if (again > floor && again > length / 2) {
        // What the second projection removes leaves behind a share of the basis's own error. Near breakdowns would
        // compound that, so a third projection follows.
        if (again < R(0.99) * length) again = project();
        beside = attempt == 0 ? again : 0;
        length = again;
        break;
      }
      for (int i = group.lane(); i < n; i += group.size())
        y[i] = gpu::make<T>(passes::noise<R>(i, step * most_attempts + attempt + 1));
      floor = 0;
      length = project();
    }
    for (int i = group.lane(); i < n; i += group.size()) y[i] = y[i] * (1 / length);
    if (step > 0 && group.lane() == 0) e.item<R>(item)[step - 1] = beside;
  }

 private:
  static constexpr int most_attempts = 8;
};

}  // namespace batchlas::ops
