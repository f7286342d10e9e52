// What the Krylov solvers add up: a row's products, plainly or in twice the precision, and a few reals over all rows.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::ops {

template <class R, int Count>
struct Reals {
  R each[Count];

  BATCHLAS_DEVICE R& operator[](int index) { return each[index]; }
  BATCHLAS_DEVICE const R& operator[](int index) const { return each[index]; }
};

struct Adding {
  template <class R>
  BATCHLAS_DEVICE R operator()(R a, R b) const {
    return a + b;
  }
};

/// Of numbers that are neither negative nor NaN.
struct TakingLarger {
  template <class R>
  BATCHLAS_DEVICE R operator()(R a, R b) const {
    using gpu::max;
    return max(a, b);
  }
};

/// The larger of |re| and |im|, or infinity if either is NaN.
template <class L>
BATCHLAS_DEVICE gpu::RealOf<L> size_or_infinity(L x) {
  using gpu::abs, gpu::select;
  if constexpr (gpu::is_complex_v<L>) {
    return TakingLarger{}(size_or_infinity(x.re), size_or_infinity(x.im));
  } else {
    const L infinity(gpu::Constants<L>::infinity);
    return select(abs(x) < infinity, abs(x), infinity);
  }
}

BATCHLAS_DEVICE float square_root(float x) { return __builtin_sqrtf(x); }
BATCHLAS_DEVICE double square_root(double x) { return __builtin_sqrt(x); }
BATCHLAS_DEVICE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
BATCHLAS_DEVICE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }

template <class T>
struct PlainSum {
  T sum{};

  BATCHLAS_DEVICE void add(T a, T b) { sum = gpu::add_product(sum, a, b); }
  BATCHLAS_DEVICE void add(const PlainSum& other) { sum = sum + other.sum; }
};

/// A real sum that keeps what its roundings lost. It forms no product outside a fused operation, so a compiler has
/// nothing to contract.
template <class R>
struct TwofoldReal {
  R sum{};
  R lost{};

  /// Knuth's TwoSum: the error of `rounded`, which is a + b.
  BATCHLAS_DEVICE static R error_of(R rounded, R a, R b) {
    const R part = rounded - a;
    return (a - (rounded - part)) + (b - part);
  }

  BATCHLAS_DEVICE void add(R a, R b) {
    const R next = fused(a, b, sum);
    const R step = sum - next;
    lost += fused(a, b, step) + error_of(step, sum, -next);
    sum = next;
  }
  BATCHLAS_DEVICE void add(const TwofoldReal& other) {
    const R next = sum + other.sum;
    lost += other.lost + error_of(next, sum, other.sum);
    sum = next;
  }
};

/// A sum of products in about twice the precision, and the sum of their sizes.
template <class T>
struct TwofoldSum {
  using R = gpu::RealOf<T>;
  static constexpr int last = gpu::is_complex_v<T> ? 1 : 0;

  TwofoldReal<R> parts[last + 1] = {};
  R size{};

  BATCHLAS_DEVICE void add(T a, T b) {
    parts[0].add(gpu::real(a), gpu::real(b));
    if constexpr (gpu::is_complex_v<T>) {
      parts[0].add(-a.im, b.im);
      parts[1].add(a.re, b.im);
      parts[1].add(a.im, b.re);
    }
    size += device::size1(a) * device::size1(b);
  }
  BATCHLAS_DEVICE void add(const TwofoldSum& other) {
    parts[0].add(other.parts[0]);
    if constexpr (gpu::is_complex_v<T>) parts[1].add(other.parts[1]);
    size += other.size;
  }

  /// b minus the sum.
  BATCHLAS_DEVICE T taken_from(T b) const {
    return (b - gpu::make<T>(parts[0].sum, parts[last].sum)) - gpu::make<T>(parts[0].lost, parts[last].lost);
  }
};

/// What is learnt of a row before the iteration starts.
template <class T>
struct RowSurvey {
  T diagonal{};
  gpu::RealOf<T> largest{};

  BATCHLAS_DEVICE void add(T value, bool on_diagonal) {
    if (on_diagonal) diagonal = diagonal + value;
    largest = gpu::max(largest, size_or_infinity(value));
  }
  BATCHLAS_DEVICE void add(const RowSurvey& other) {
    diagonal = diagonal + other.diagonal;
    largest = gpu::max(largest, other.largest);
  }
};

/// Jacobi's factor for a row of a scaled matrix: the reciprocal of its diagonal entry, or 1 if it has none.
template <class T>
BATCHLAS_DEVICE T jacobi_weight(T diagonal) {
  using R = gpu::RealOf<T>;
  const R size = size_or_infinity(diagonal);
  const bool usable = size >= gpu::Constants<R>::smallest && size < gpu::Constants<R>::infinity;
  return usable ? device::Divisor<T>(diagonal).divide(gpu::make<T>(1)) : gpu::make<T>(1);
}

}  // namespace batchlas::ops
