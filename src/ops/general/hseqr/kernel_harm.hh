// Finds the items whose eigenvectors have been harmed by the scaling of their rows and columns (Watkins, 2006).
#pragma once

#include "ops/general/geev/call.hh"
#include "ops/general/hseqr/kernel_blocks.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// Sets `orders` to the order of each such item, and else to 0. It judges the residual of one random combination of the
/// vectors, which is about as large as the worst of theirs and takes only products with a vector.
struct FindHarmed {
  static constexpr const char* name = "find harmed items";
  static constexpr bool real_only = false;

  Geev call;  ///< With its results.
  AnyMatrix scale;
  const int32_t* status;
  int32_t* orders;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t n = call.order();
    return {call.dtype(), call.a.batch, n, 8 * n * n, 2 * n * size_of(call.w.dtype)};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(call.a.rows_of(item));
    int scaled = 0;
    for (int i = group.lane(); i < n; i += group.size())
      scaled |= passes::get<R>(scale, {i, 0, item}) != passes::get<R>(scale, {0, 0, item});
    bool harmed = false;
    if (group.max(scaled) != 0 && status[item] == 0) {
      BATCHLAS_ROLLED
      for (int side = 0; side < 2; ++side) harmed |= has_large_residual<T>(group, item, n, side == 1);
    }
    if (group.lane() == 0) orders[item] = harmed ? n : 0;
  }

 private:
  /// Whether LAPACK's test ratio is above about half of what it allows.
  template <class T, class Group>
  BATCHLAS_DEVICE bool has_large_residual(Group& group, int64_t item, int n, bool left) const {
    using namespace device;
    using R = RealOf<T>;
    using C = Complex<R>;
    const AnyMatrix& vectors = left ? call.left : call.right;
    if (!vectors.given()) return false;
    const auto a = [&](int i, int j) { return passes::get<T>(call.a, {i, j, item}); };
    const auto v = [&](int i, int j) { return conj_if(left, passes::get<C>(vectors, {i, j, item})); };
    const auto share = [&](const auto& visit) {
      for (int i = group.lane(); i < n; i += group.size()) visit(i);
    };
    R largest = 0;
    share([&](int i) {
      for (int j = 0; j < n; ++j) largest = max(largest, R(0.5) * size1(a(i, j)));
    });
    const R factor = UnitScale<R>(group.max(largest)).factor;
    C* const weights = group.template local_memory<C>();
    C* const x = weights + n;
    share([&](int j) { weights[j] = phase_of(C{passes::noise<R>(j, 0), passes::noise<R>(j, 1)}); });
    group.sync();
    R matrix_norm = 0;
    R vectors_norm = 0;
    share([&](int k) {
      C sum{};
      R of_matrix = 0;
      R of_vector = 0;
      for (int m = 0; m < n; ++m) {
        sum = add_product(sum, v(k, m), weights[m]);
        of_matrix += size1((left ? a(k, m) : a(m, k)) * factor);
        of_vector += size1(v(m, k));
      }
      x[k] = sum;
      matrix_norm = max(matrix_norm, of_matrix);
      vectors_norm = max(vectors_norm, of_vector);
    });
    const R bound = R(4 * Constants<R>::epsilon) * R(n) * group.max(matrix_norm) * group.max(vectors_norm);
    share([&](int j) { weights[j] = weights[j] * (passes::get<C>(call.w, {j, 0, item}) * factor); });
    group.sync();
    R error = 0;
    share([&](int i) {
      C sum{};
      for (int m = 0; m < n; ++m) sum = sum + ((left ? a(m, i) : a(i, m)) * factor * x[m] - v(i, m) * weights[m]);
      error += size1(sum);
    });
    return group.sum(error) > bound;
  }
};

}  // namespace batchlas::ops
