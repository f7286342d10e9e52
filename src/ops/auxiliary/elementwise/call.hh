// A checked entrywise call, and the kernels that take it.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

/// out = (alpha a) combined with (beta b), and then times each of `further`. Transposes are in the strides.
struct Map {
  AnyMatrix a;
  AnyMatrix b;  ///< Has the active sizes of `out`.
  AnyMatrix out;
  Combine combine = Combine::Add;
  Coefficient alpha{1};
  Coefficient beta{};
  bool reads_a = true;
  bool reads_b = false;
  bool conjugate = false;  ///< Of `a`.
  Portion portion = Portion::All;
  double further[2] = {1, 1};

  BATCHLAS_INLINE DType dtype() const { return out.dtype; }
  BATCHLAS_INLINE bool ragged() const { return a.ragged() || out.ragged(); }
  BATCHLAS_INLINE int64_t rows_of(int64_t item) const { return least(a.rows_of(item), out.rows_of(item)); }
  BATCHLAS_INLINE int64_t cols_of(int64_t item) const { return least(a.cols_of(item), out.cols_of(item)); }

  /// The same call, with columns that run along the result's memory.
  BATCHLAS_INLINE Map by_columns() const {
    if (!out.lies_by_rows()) return *this;
    Map map = changed([](const AnyMatrix& x) { return x.transposed(); });
    if (portion != Portion::All) map.portion = portion == Portion::Lower ? Portion::Upper : Portion::Lower;
    return map;
  }

  /// The same, and they are as long as the layouts allow.
  BATCHLAS_INLINE Map along_memory() const {
    Map map = by_columns();
    for (int pass = 0; pass < 2 && portion == Portion::All && !ragged(); ++pass) {
      if (gpu::columns_adjoin(map.a) && gpu::columns_adjoin(map.b) && gpu::columns_adjoin(map.out)) {
        map = map.changed([](const AnyMatrix& x) { return gpu::joined(x); });
      }
    }
    return map;
  }

 private:
  template <class Change>
  BATCHLAS_INLINE Map changed(const Change& change) const {
    Map map = *this;
    map.a = change(a);
    map.b = change(b);
    map.out = change(out);
    return map;
  }
};

/// The arithmetic of a `Map`.
template <class T>
class MapFunction {
 public:
  BATCHLAS_INLINE explicit MapFunction(const Map& call)
      : alpha_(call.alpha.as<T>()),
        beta_(call.beta.as<T>()),
        further_{static_cast<R>(call.further[0]), static_cast<R>(call.further[1])},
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

  /// a b + c. Left to choose, a compiler fuses other products in a loop's vector body than in its remainder, and an
  /// item's bits would depend on its position.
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

select::GpuKernel<Map> map_strided, map_tiled;

template <simd::Isa>
void map_columns(const Map& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
