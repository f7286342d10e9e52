// The steps of the gradients of the norms that need no SVD. Each works at the scale of `size`, a real number of each
// item, as a norm may be out of range where its gradient is not.
#pragma once

#include "linalg/adjoints/kernel_steps.hh"

namespace batchlas::adjoints {

/// Two numbers by which A is multiplied in turn to give `rate` times the gradient of its Frobenius norm.
struct FrobeniusFactors {
  static constexpr const char* name = "frobenius factors";
  static constexpr bool real_only = false;

  View factors;
  View a;
  View size;  ///< The norm.
  View rate;

  BATCHLAS_INLINE GroupNeeds needs() const { return {a.dtype, a.batch, passes::threads_for(a.rows * a.cols / 64), 16}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const R norm = passes::get<R>(size, {0, 0, item});
    const R factor = device::UnitScale<R>(norm).factor;
    R scaled = norm * factor;
    if (norm == gpu::Constants<R>::infinity || (norm > 0 && norm < gpu::Constants<R>::smallest)) {
      R sum = 0;
      passes::along_rows(group, a, [&](int64_t i, int64_t j) { sum += gpu::norm(read<T>(a, {i, j, item}) * factor); });
      scaled = device::root_of(group.sum(sum));
    }
    if (group.lane() != 0) return;
    passes::put(factors, {0, 0, item}, factor);
    passes::put(factors, {0, 1, item}, passes::get<R>(rate, {0, 0, item}) / scaled);
  }
};

/// Marks the column with the largest or the least sum of sizes with 1, and the others with 0. If two are extreme, or
/// that column holds a zero, the norm has a kink and all are NaN.
struct MarkExtremeColumn {
  static constexpr const char* name = "mark extreme column";
  static constexpr bool real_only = false;

  View marks;
  View norm;  ///< That sum, at the scale of `size`.
  View a;
  View size;  ///< Need not be given.
  bool least;

  BATCHLAS_INLINE GroupNeeds needs() const {
    return {a.dtype, a.batch, a.rows * a.cols <= 64 ? 1 : a.cols + 1, 2 * a.rows * a.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const R factor = size.given() ? device::UnitScale<R>(passes::get<R>(size, {0, 0, item})).factor : 1;
    const R sign = least ? -1 : 1;
    R extreme = -gpu::Constants<R>::infinity;
    bool kinked = false;
    for (int64_t j = group.lane(); j < a.cols; j += group.size()) {
      R sum = 0;
      BATCHLAS_UNROLL_BY(4)
      for (int64_t i = 0; i < a.rows; ++i) sum += device::modulus(read<T>(a, {i, j, item}) * factor);
      passes::put(marks, {0, j, item}, sign * sum);
      extreme = gpu::max(sign * sum, extreme);
      kinked |= is_nan(sum);
    }
    extreme = group.max(extreme);
    int32_t count = 0;
    for (int64_t j = group.lane(); j < a.cols; j += group.size()) {
      if (passes::get<R>(marks, {0, j, item}) != extreme) continue;
      ++count;
      for (int64_t i = 0; i < a.rows; ++i) kinked |= !is_nonzero(read<T>(a, {i, j, item}));
    }
    kinked = group.sum(kinked ? 2 : count) != 1;
    for (int64_t j = group.lane(); j < a.cols; j += group.size()) {
      const R mark = passes::get<R>(marks, {0, j, item}) == extreme ? 1 : 0;
      passes::put(marks, {0, j, item}, kinked ? gpu::Constants<R>::nan : mark);
    }
    if (group.lane() == 0) passes::put(norm, {0, 0, item}, sign * extreme);
  }
};

/// a / |a|, or 0 at zero, times a real weight.
struct WeighSigns {
  static constexpr const char* name = "weigh signs";

  View out;
  View a;
  View weights;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    const R weight = passes::get<R>(weights, at);
    if (weight == 0) return T{};
    const T value = read<T>(a, at);
    const T scaled = value * device::UnitScale<R>(device::larger_part(value)).factor;
    return (is_nonzero(value) ? device::quotient(scaled, device::modulus(scaled)) : value) * weight;
  }
};

}  // namespace batchlas::adjoints
