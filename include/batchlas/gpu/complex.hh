// A complex number over any real type, laid out as std::complex is, and functions that treat real and complex alike.
// The real type is float or double in a GPU kernel, and a SIMD pack in a CPU kernel.
#pragma once

#include "batchlas/gpu/compiler.hh"

namespace batchlas::gpu {

/// In global memory it may be aligned only as `R` is.
template <class R>
struct alignas(2 * sizeof(R) <= 16 ? 2 * sizeof(R) : alignof(R)) Complex {
  R re;
  R im;

  friend BATCHLAS_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend BATCHLAS_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend BATCHLAS_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend BATCHLAS_INLINE Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend BATCHLAS_INLINE Complex operator*(R a, Complex b) { return b * a; }
  friend BATCHLAS_INLINE Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

template <class T>
struct ScalarTraits {
  using Real = T;
  static constexpr bool complex = false;
};
template <class R>
struct ScalarTraits<Complex<R>> {
  using Real = R;
  static constexpr bool complex = true;
};

template <class T>
using RealOf = typename ScalarTraits<T>::Real;
template <class T>
inline constexpr bool is_complex_v = ScalarTraits<T>::complex;

/// The scalar with these parts. A real one drops `im`.
template <class T>
BATCHLAS_INLINE T make(RealOf<T> re, [[maybe_unused]] RealOf<T> im = {}) {
  if constexpr (is_complex_v<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class T>
BATCHLAS_INLINE RealOf<T> real(T x) {
  if constexpr (is_complex_v<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
BATCHLAS_INLINE RealOf<T> imag([[maybe_unused]] T x) {
  if constexpr (is_complex_v<T>) {
    return x.im;
  } else {
    return {};
  }
}

template <class T>
BATCHLAS_INLINE T conj(T x) {
  return make<T>(real(x), -imag(x));
}

template <class T>
BATCHLAS_INLINE T conj_if(bool wanted, T x) {
  return make<T>(real(x), wanted ? -imag(x) : imag(x));
}

/// |x|².
template <class T>
BATCHLAS_INLINE RealOf<T> norm(T x) {
  if constexpr (is_complex_v<T>) {
    return x.re * x.re + x.im * x.im;
  } else {
    return x * x;
  }
}

/// sum + a b, in an order that lets the compiler fuse every product.
template <class T>
BATCHLAS_INLINE T add_product(T sum, T a, T b) {
  if constexpr (is_complex_v<T>) {
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
  } else {
    return sum + a * b;
  }
}

/// sum − a b.
template <class T>
BATCHLAS_INLINE T subtract_product(T sum, T a, T b) {
  return add_product(sum, -a, b);
}

/// Calls `function(T{})` with the kernel's scalar type for `type`.
template <class Function>
auto with_scalar(DType type, const Function& function) {
  if (type == DType::F32) return function(float{});
  if (type == DType::F64) return function(double{});
  if (type == DType::C64) return function(Complex<float>{});
  return function(Complex<double>{});
}

}  // namespace batchlas::gpu
