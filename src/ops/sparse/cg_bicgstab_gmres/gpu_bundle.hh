// A few reals that one thread loads, stores and computes with together, as a CPU does with a pack.
#pragma once

#include "ops/sparse/cg_bicgstab_gmres/kernel_sums.hh"

namespace batchlas::ops {

template <class R, int Count>
struct alignas(Count * sizeof(R)) Bundle {
  R each[Count];

  Bundle() = default;
  BATCHLAS_INLINE explicit Bundle(R number) {
    for (R& entry : each) entry = number;
  }

  friend BATCHLAS_INLINE Bundle operator-(Bundle a) {
    for (R& entry : a.each) entry = -entry;
    return a;
  }
  friend BATCHLAS_INLINE Bundle operator+(Bundle a, Bundle b) {
    for (int k = 0; k < Count; ++k) a.each[k] += b.each[k];
    return a;
  }
  friend BATCHLAS_INLINE Bundle operator-(Bundle a, Bundle b) { return a + -b; }
  friend BATCHLAS_INLINE Bundle operator*(Bundle a, Bundle b) {
    for (int k = 0; k < Count; ++k) a.each[k] *= b.each[k];
    return a;
  }
};

template <class R, int Count>
BATCHLAS_DEVICE Bundle<R, Count> max(Bundle<R, Count> a, Bundle<R, Count> b) {
  for (int k = 0; k < Count; ++k) a.each[k] = gpu::max(a.each[k], b.each[k]);
  return a;
}

template <class R, int Count>
BATCHLAS_DEVICE Bundle<R, Count> size_or_infinity(Bundle<R, Count> a) {
  for (R& entry : a.each) entry = size_or_infinity(entry);
  return a;
}

template <class R, int Count, class Combine>
BATCHLAS_DEVICE R folded(Bundle<R, Count> a, Combine combine) {
  for (int k = 1; k < Count; ++k) a.each[0] = combine(a.each[0], a.each[k]);
  return a.each[0];
}

/// 16 bytes of real or complex numbers.
template <class T>
struct Bundled {
  static constexpr int count = 16 / sizeof(T);
  using Type = Bundle<T, count>;
};
template <class R>
struct Bundled<gpu::Complex<R>> {
  static constexpr int count = 8 / sizeof(R);
  using Type = gpu::Complex<Bundle<R, count>>;
};

template <class T>
BATCHLAS_DEVICE T number_in(typename Bundled<T>::Type bundle, int k) {
  return gpu::make<T>(gpu::real(bundle).each[k], gpu::imag(bundle).each[k]);
}

/// Of `number(k)` for each k.
template <class T, class Number>
BATCHLAS_DEVICE typename Bundled<T>::Type bundle_of(const Number& number) {
  using Type = typename Bundled<T>::Type;
  gpu::RealOf<Type> re{};
  gpu::RealOf<Type> im{};
  BATCHLAS_UNROLL
  for (int k = 0; k < Bundled<T>::count; ++k) {
    const T value = number(k);
    re.each[k] = gpu::real(value);
    im.each[k] = gpu::imag(value);
  }
  return gpu::make<Type>(re, im);
}

}  // namespace batchlas::ops
