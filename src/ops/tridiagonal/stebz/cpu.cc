// Bisection with a value in each lane. A Sturm count is one long chain of operations, so two packs run side by side.
#include <type_traits>

#include "ops/tridiagonal/stebz/kernel_bisect.hh"
#include "simd/group.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Two vectors of real numbers or integers, with what `SturmSequence` needs of a number.
template <class T>
struct Twin {
  Vector<T> first;
  Vector<T> second;

  Twin() = default;
  BATCHLAS_INLINE Twin(Vector<T> first, Vector<T> second) : first(first), second(second) {}
  BATCHLAS_INLINE Twin(T value) : first(value - Vector<T>{}), second(first) {}

  friend BATCHLAS_INLINE Twin operator+(Twin a, Twin b) { return {a.first + b.first, a.second + b.second}; }
  friend BATCHLAS_INLINE Twin operator-(Twin a, Twin b) { return {a.first - b.first, a.second - b.second}; }
  friend BATCHLAS_INLINE Twin operator*(Twin a, Twin b) { return {a.first * b.first, a.second * b.second}; }
  friend BATCHLAS_INLINE Twin operator/(Twin a, Twin b) { return {a.first / b.first, a.second / b.second}; }
  friend BATCHLAS_INLINE Twin operator^(Twin a, Twin b) { return {a.first ^ b.first, a.second ^ b.second}; }

  BATCHLAS_INLINE Twin each(const auto& function) const {
    return {function(Pack<T>(first)).lanes, function(Pack<T>(second)).lanes};
  }
};

template <class R>
BATCHLAS_INLINE Twin<R> reciprocal(Twin<R> x) {
  return R(1) / x;
}

template <class R>
BATCHLAS_INLINE Twin<R> abs(Twin<R> x) {
  return x.each([](Pack<R> pack) { return BATCHLAS_ISA::abs(pack); });
}

/// It is 0 at infinity, as for a single number.
template <class R>
BATCHLAS_INLINE Twin<R> rsqrt(Twin<R> x) {
  return reciprocal(x.each([](Pack<R> pack) { return sqrt(pack); }));
}

template <class R>
BATCHLAS_INLINE Twin<R> copysign(R size, Twin<R> sign) {
  return sign.each([&](Pack<R> pack) { return BATCHLAS_ISA::copysign(Pack<R>(size), pack); });
}

template <class R>
BATCHLAS_INLINE auto sign_bit(Twin<R> x) {
  using Bits = std::conditional_t<sizeof(R) == 4, uint32_t, uint64_t>;
  constexpr int shift = 8 * sizeof(R) - 1;
  return Twin<Bits>(reinterpret_cast<Vector<Bits>>(x.first) >> shift,
                    reinterpret_cast<Vector<Bits>>(x.second) >> shift);
}

template <class R, class Pass>
void by_lanes(const Pass& pass) {
  constexpr int lanes = 2 * vector_width<R>;
  const AnyMatrix extent = pass.extent();
  const int64_t runs = (extent.rows + lanes - 1) / lanes;
  for_each_range({extent.batch * runs, pass.cycles(), 0}, [&](int64_t begin, int64_t end, void* /*scratch*/) {
    for (int64_t step = begin; step < end; ++step) pass.template run<R, Twin<R>>({step % runs * lanes, 0, step / runs});
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

namespace batchlas::ops {

template <simd::Isa, class Pass>
void bisect_on_cpu(const Pass& pass) {
  using simd::BATCHLAS_ISA::by_lanes;
  pass.extent().dtype == DType::F32 ? by_lanes<float>(pass) : by_lanes<double>(pass);
}

template void bisect_on_cpu<simd::Isa::BATCHLAS_ISA>(const CountAtNodes<false>&);
template void bisect_on_cpu<simd::Isa::BATCHLAS_ISA>(const CountAtNodes<true>&);
template void bisect_on_cpu<simd::Isa::BATCHLAS_ISA>(const Bisect<false>&);
template void bisect_on_cpu<simd::Isa::BATCHLAS_ISA>(const Bisect<true>&);

}  // namespace batchlas::ops
