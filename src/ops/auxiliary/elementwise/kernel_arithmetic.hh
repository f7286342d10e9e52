// The arithmetic on one entry, which the CPU and the GPU share.
#pragma once

#include "ops/auxiliary/elementwise/call.hh"

namespace batchlas::ops {

/// The arithmetic of a `Map`.
template <class T>
class MapFunction {
 public:
  BATCHLAS_INLINE explicit MapFunction(const Map& call)
      : alpha_(call.alpha.as<T>()),
        beta_(call.beta.as<T>()),
        further_{call.further[0].as<R>(), call.further[1].as<R>()},
        combine_(call.combine),
        reads_a_(call.reads_a),
        reads_b_(call.reads_b),
        conjugate_(call.conjugate) {}

  /// An operand that is not read is 0.
  BATCHLAS_DEVICE T operator()(T a, T b) const {
    a = times(gpu::conj_if(conjugate_, a), alpha_);
    if (!reads_b_) return a * further_[0] * further_[1];
    b = times(b, beta_);
    if (combine_ == Combine::Add) return reads_a_ ? a + b : b;
    return combine_ == Combine::Multiply ? product(a, b) : quotient(a, b);
  }

 private:
  using R = gpu::RealOf<T>;

  /// a b + c, with an explicit FMA. A compiler that is left to choose fuses different products in a loop's vector body
  /// and in its remainder, and an item's bits would then depend on its position in the batch.
  BATCHLAS_DEVICE static R fused(R a, R b, R c) {
#ifdef __FP_FAST_FMA
    if constexpr (sizeof(R) == 4) {
      return __builtin_fmaf(a, b, c);
    } else {
      return __builtin_fma(a, b, c);
    }
#else
    return a * b + c;
#endif
  }

  BATCHLAS_DEVICE static T product(T a, T b) {
    if constexpr (gpu::is_complex_v<T>) {
      return {fused(a.re, b.re, -(a.im * b.im)), fused(a.re, b.im, a.im * b.re)};
    } else {
      return a * b;
    }
  }

  /// A real factor scales each part by itself, so that an infinite one leaves the other as it is.
  BATCHLAS_DEVICE static T times(T x, T factor) {
    return gpu::imag(factor) == 0 ? x * gpu::real(factor) : product(x, factor);
  }

  /// Smith's method, which squares nothing.
  BATCHLAS_DEVICE static T quotient(T a, T b) {
    if constexpr (gpu::is_complex_v<T>) {
      if (gpu::abs(b.re) < gpu::abs(b.im)) {
        a = {a.im, -a.re};
        b = {b.im, -b.re};
      }
      const R ratio = b.im == 0 ? 0 : b.im / b.re;
      const R size = fused(b.im, ratio, b.re);
      return {fused(a.im, ratio, a.re) / size, fused(-a.re, ratio, a.im) / size};
    } else {
      return a / b;
    }
  }

  T alpha_;
  T beta_;
  R further_[2];
  Combine combine_;
  bool reads_a_;
  bool reads_b_;
  bool conjugate_;
};

}  // namespace batchlas::ops
