// Pack<R>: one real number of each of several items, with the functions of gpu/real.hh. No lane affects another.
#pragma once

#include "simd/vector.hh"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

/// The x86 intrinsic of this name for a whole register. GCC 12 warns falsely about AVX-512's unmasked ones.
#if defined(__AVX512F__)
#define BATCHLAS_X86(name, ...) _mm512_maskz_##name(-1, __VA_ARGS__)
#elif defined(__AVX2__)
#define BATCHLAS_X86(name, ...) _mm256_##name(__VA_ARGS__)
#elif defined(__SSE2__)
#define BATCHLAS_X86(name, ...) _mm_##name(__VA_ARGS__)
#endif

#define BATCHLAS_RETURN_X86(name, ...)           \
  if constexpr (sizeof(R) == 4) {                \
    return BATCHLAS_X86(name##_ps, __VA_ARGS__); \
  } else {                                       \
    return BATCHLAS_X86(name##_pd, __VA_ARGS__); \
  }

namespace batchlas::simd::BATCHLAS_ISA {

/// A truth value for each lane: all ones or all zeros.
template <class R>
struct Mask {
  using Bits = decltype(Vector<R>{} < Vector<R>{});
  Bits bits;

  friend BATCHLAS_INLINE Mask operator&(Mask a, Mask b) { return {a.bits & b.bits}; }
  friend BATCHLAS_INLINE Mask operator|(Mask a, Mask b) { return {a.bits | b.bits}; }
  friend BATCHLAS_INLINE Mask operator!(Mask a) { return {~a.bits}; }
};

template <class R>
struct Pack {
  using Element = R;
  static constexpr int width = vector_width<R>;
  Vector<R> lanes;

  Pack() = default;
  BATCHLAS_INLINE Pack(Vector<R> lanes) : lanes(lanes) {}
  /// The same number in every lane.
  template <class Number>
    requires requires(Number number) { static_cast<R>(number); }
  BATCHLAS_INLINE explicit Pack(Number number) : lanes(static_cast<R>(number) - Vector<R>{}) {}

  friend BATCHLAS_INLINE Pack operator-(Pack a) { return -a.lanes; }
  friend BATCHLAS_INLINE Pack operator+(Pack a, Pack b) { return a.lanes + b.lanes; }
  friend BATCHLAS_INLINE Pack operator-(Pack a, Pack b) { return a.lanes - b.lanes; }
  friend BATCHLAS_INLINE Pack operator*(Pack a, Pack b) { return a.lanes * b.lanes; }
  friend BATCHLAS_INLINE Mask<R> operator==(Pack a, Pack b) { return {a.lanes == b.lanes}; }
  friend BATCHLAS_INLINE Mask<R> operator!=(Pack a, Pack b) { return {a.lanes != b.lanes}; }
  friend BATCHLAS_INLINE Mask<R> operator<(Pack a, Pack b) { return {a.lanes < b.lanes}; }
  friend BATCHLAS_INLINE Mask<R> operator<=(Pack a, Pack b) { return {a.lanes <= b.lanes}; }
  friend BATCHLAS_INLINE Mask<R> operator>(Pack a, Pack b) { return b < a; }
  friend BATCHLAS_INLINE Mask<R> operator>=(Pack a, Pack b) { return b <= a; }
};

/// The real type in each lane of a real or complex pack.
template <class P>
using ElementOf = typename RealOf<P>::Element;
template <class P>
using MaskOf = Mask<ElementOf<P>>;
template <class P>
inline constexpr int width_of = RealOf<P>::width;

template <class R>
BATCHLAS_INLINE typename Mask<R>::Bits bits_of(Pack<R> x) {
  return reinterpret_cast<typename Mask<R>::Bits>(x.lanes);
}

template <class R>
BATCHLAS_INLINE Pack<R> select(Mask<R> condition, Pack<R> yes, Pack<R> no) {
  using V = Vector<R>;
#if defined(__AVX512F__)
  return V(condition.bits != 0 ? yes.lanes : no.lanes);
#elif defined(__AVX2__)
  if constexpr (sizeof(R) == 4) {
    return _mm256_blendv_ps(no.lanes, yes.lanes, reinterpret_cast<V>(condition.bits));
  } else {
    return _mm256_blendv_pd(no.lanes, yes.lanes, reinterpret_cast<V>(condition.bits));
  }
#else
  return reinterpret_cast<V>((condition.bits & bits_of(yes)) | (~condition.bits & bits_of(no)));
#endif
}

template <class R>
BATCHLAS_INLINE bool any(Mask<R> condition) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(reinterpret_cast<__m512i>(condition.bits)) != 0;
#elif defined(BATCHLAS_X86)
  return BATCHLAS_X86(movemask_ps, reinterpret_cast<Vector<float>>(condition.bits)) != 0;
#else
  const auto halves = reinterpret_cast<Vector<int64_t>>(condition.bits);
  return (halves[0] | halves[1]) != 0;
#endif
}

template <class R>
BATCHLAS_INLINE Pack<R> sqrt(Pack<R> x) {
#ifdef BATCHLAS_X86
  BATCHLAS_RETURN_X86(sqrt, x.lanes);
#else
  for (int lane = 0; lane < x.width; ++lane) x.lanes[lane] = static_cast<R>(__builtin_sqrt(x.lanes[lane]));
  return x;
#endif
}

template <class R>
BATCHLAS_INLINE Pack<R> reciprocal(Pack<R> x) {
  return R(1) / x.lanes;
}

/// 1 / √x of a finite positive number. On AVX-512, an estimate and Newton's steps are faster than the divider.
template <class R>
BATCHLAS_INLINE Pack<R> rsqrt(Pack<R> x) {
#ifdef __AVX512F__
  Pack<R> y = [&]() __attribute__((always_inline)) -> Pack<R> { BATCHLAS_RETURN_X86(rsqrt14, x.lanes); }();
  for (int bytes = 4; bytes <= int{sizeof(R)}; bytes *= 2) y = y + (Pack<R>(0.5) * y) * (Pack<R>(1) - (x * y) * y);
  return y;
#else
  return reciprocal(sqrt(x));
#endif
}

/// √x and its reciprocal, of a finite positive number.
template <class R>
struct Roots {
  Pack<R> root;
  Pack<R> inverse;

  BATCHLAS_INLINE explicit Roots(Pack<R> x) {
#ifdef __AVX512F__
    inverse = rsqrt(x);
    root = x * inverse;
    root = root + (x - root * root) * (Pack<R>(0.5) * inverse);
#else
    root = sqrt(x);
    inverse = reciprocal(root);
#endif
  }
};

/// With a NaN among the arguments, these two give `b`.
template <class R>
BATCHLAS_INLINE Pack<R> max(Pack<R> a, Pack<R> b) {
#ifdef BATCHLAS_X86
  BATCHLAS_RETURN_X86(max, a.lanes, b.lanes);
#else
  return select(a > b, a, b);
#endif
}
template <class R>
BATCHLAS_INLINE Pack<R> min(Pack<R> a, Pack<R> b) {
#ifdef BATCHLAS_X86
  BATCHLAS_RETURN_X86(min, a.lanes, b.lanes);
#else
  return select(a < b, a, b);
#endif
}

template <class R>
BATCHLAS_INLINE Pack<R> abs(Pack<R> x) {
  return reinterpret_cast<Vector<R>>(bits_of(x) & ~bits_of(Pack<R>(-0.0)));
}

template <class R>
BATCHLAS_INLINE Pack<R> copysign(Pack<R> x, Pack<R> sign) {
  return reinterpret_cast<Vector<R>>(bits_of(abs(x)) | (bits_of(sign) & bits_of(Pack<R>(-0.0))));
}

template <class R>
BATCHLAS_INLINE Pack<R> power_of_two_below(Pack<R> x) {
  return reinterpret_cast<Vector<R>>(bits_of(x) & bits_of(Pack<R>(Constants<R>::infinity)));
}

template <class P>
BATCHLAS_INLINE MaskOf<P> is_finite(P x) {
  if constexpr (is_complex_v<P>) {
    return is_finite(x.re) & is_finite(x.im);
  } else {
    return abs(x) < P(Constants<ElementOf<P>>::infinity);
  }
}

/// NaN in every part of every lane.
template <class P>
BATCHLAS_INLINE P not_a_number() {
  const RealOf<P> nan(Constants<ElementOf<P>>::nan);
  return make<P>(nan, nan);
}

/// Lanes that hold small whole numbers, as integers.
template <class R>
BATCHLAS_INLINE Vector<int32_t, vector_width<R>> to_integers(Pack<R> x) {
  return __builtin_convertvector(x.lanes, Vector<int32_t, vector_width<R>>);
}

/// Calls `function(P{})` with the real or complex pack for `type`.
template <class Function>
BATCHLAS_INLINE void with_pack(DType type, const Function& function) {
  if (type == DType::F32) return function(Pack<float>{});
  if (type == DType::F64) return function(Pack<double>{});
  if (type == DType::C64) return function(Complex<Pack<float>>{});
  return function(Complex<Pack<double>>{});
}

/// Repeats a declaration for each of those packs. A large routine that several kernels call is compiled only once, by
/// a cpu_*.cc file of this folder that instantiates it in this way.
#define BATCHLAS_FOR_EACH_PACK(declare) \
  declare(Pack<float>) declare(Pack<double>) declare(Complex<Pack<float>>) declare(Complex<Pack<double>>)

}  // namespace batchlas::simd::BATCHLAS_ISA

template <class R>
struct batchlas::gpu::Constants<batchlas::simd::BATCHLAS_ISA::Pack<R>> : Constants<R> {};
