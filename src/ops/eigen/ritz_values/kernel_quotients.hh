// The last pass of ritz_values.
#pragma once

#include "ops/eigen/syevx/kernel_matrix.hh"

namespace batchlas::ops {

/// The Rayleigh quotient of each column of `x`, which has a size near 1.
struct RayleighQuotients {
  static constexpr const char* name = "Rayleigh quotients";
  static constexpr bool real_only = false;

  AnyMatrix x;
  AnyMatrix product;
  passes::Scales scales;
  AnyMatrix w;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return {x.dtype, x.batch, 32 * x.cols, 4 * x.rows * x.cols}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    for (int64_t first = 0; first < x.cols; first += group.teams()) {
      const int64_t col = first + group.team();
      R form = 0;
      R square = 0;
      for (int64_t row = group.team_lane(); row < x.rows && col < x.cols; row += Group::width) {
        const T entry = passes::get<T>(x, {row, col, item});
        form += gpu::real(gpu::conj(entry) * passes::get<T>(product, {row, col, item}));
        square += gpu::norm(entry);
      }
      const auto add = [](R a, R b) { return a + b; };
      form = group.team_reduce(form, add);
      square = group.team_reduce(square, add);
      if (group.team_lane() == 0 && col < x.cols) passes::put(w, {col, 0, item}, form / square * scales.unit<R>(item));
    }
  }
};

}  // namespace batchlas::ops
