// Two packs that are computed as one number. Each step of a recurrence waits for the one before, and the processor
// fills that wait with the same step of the other pack.
#pragma once

#include "simd/group.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class R>
struct TwinMask {
  MaskOf<R> of[2];

  friend BATCHLAS_INLINE TwinMask operator&(TwinMask a, TwinMask b) { return {a.of[0] & b.of[0], a.of[1] & b.of[1]}; }
  friend BATCHLAS_INLINE TwinMask operator|(TwinMask a, TwinMask b) { return {a.of[0] | b.of[0], a.of[1] | b.of[1]}; }
  friend BATCHLAS_INLINE TwinMask operator!(TwinMask a) { return {!a.of[0], !a.of[1]}; }
  friend BATCHLAS_INLINE bool any(TwinMask a) { return any(a.of[0] | a.of[1]); }
};

/// Keeps a product from being fused with a sum. A compiler may fuse different products for the two packs of a twin, and
/// an item's bits would then depend on its place.
template <class R>
BATCHLAS_INLINE Pack<R> rounded(Pack<R> product) {
  Vector<R> lanes = product.lanes;
#if defined(__aarch64__)
  asm("" : "+w"(lanes));
#elif defined(__FMA__)
  asm("" : "+v"(lanes));
#endif
  return lanes;
}

/// `R` is a real pack.
template <class R>
struct Twin {
  using Mask = TwinMask<R>;
  R of[2];

  Twin() = default;
  BATCHLAS_INLINE Twin(R first, R second) : of{first, second} {}
  template <class Number>
    requires requires(Number number) { static_cast<ElementOf<R>>(number); }
  BATCHLAS_INLINE explicit Twin(Number number) : of{R(number), R(number)} {}

  friend BATCHLAS_INLINE Twin operator-(Twin a) { return {-a.of[0], -a.of[1]}; }
  friend BATCHLAS_INLINE Twin operator+(Twin a, Twin b) { return {a.of[0] + b.of[0], a.of[1] + b.of[1]}; }
  friend BATCHLAS_INLINE Twin operator-(Twin a, Twin b) { return {a.of[0] - b.of[0], a.of[1] - b.of[1]}; }
  friend BATCHLAS_INLINE Twin operator*(Twin a, Twin b) {
    return {rounded(a.of[0] * b.of[0]), rounded(a.of[1] * b.of[1])};
  }
  friend BATCHLAS_INLINE Mask operator==(Twin a, Twin b) { return {a.of[0] == b.of[0], a.of[1] == b.of[1]}; }
  friend BATCHLAS_INLINE Mask operator!=(Twin a, Twin b) { return {a.of[0] != b.of[0], a.of[1] != b.of[1]}; }
  friend BATCHLAS_INLINE Mask operator<(Twin a, Twin b) { return {a.of[0] < b.of[0], a.of[1] < b.of[1]}; }
  friend BATCHLAS_INLINE Mask operator<=(Twin a, Twin b) { return {a.of[0] <= b.of[0], a.of[1] <= b.of[1]}; }
  friend BATCHLAS_INLINE Mask operator>(Twin a, Twin b) { return b < a; }
  friend BATCHLAS_INLINE Mask operator>=(Twin a, Twin b) { return b <= a; }

  friend BATCHLAS_INLINE Twin abs(Twin a) { return {abs(a.of[0]), abs(a.of[1])}; }
  friend BATCHLAS_INLINE Twin reciprocal(Twin a) { return {reciprocal(a.of[0]), reciprocal(a.of[1])}; }
  friend BATCHLAS_INLINE Twin rsqrt(Twin a) { return {rsqrt(a.of[0]), rsqrt(a.of[1])}; }
  friend BATCHLAS_INLINE Twin max(Twin a, Twin b) { return {max(a.of[0], b.of[0]), max(a.of[1], b.of[1])}; }
  friend BATCHLAS_INLINE Twin min(Twin a, Twin b) { return {min(a.of[0], b.of[0]), min(a.of[1], b.of[1])}; }
  friend BATCHLAS_INLINE Twin select(Mask condition, Twin yes, Twin no) {
    return {select(condition.of[0], yes.of[0], no.of[0]), select(condition.of[1], yes.of[1], no.of[1])};
  }
};

/// One or two groups that share twins. The second pack of a single group's twins is zero.
struct Groups {
  Group of[2];
  int count;
};

/// As `for_each_group` with `body(groups, scratch)`, where the scratch has `shared` packs and then `packs` for each
/// group. Groups are paired if that leaves no thread idle, and both stay in the L2 cache.
template <class P, class Body>
void for_each_pair(int64_t batch, int64_t cycles, int64_t shared, int64_t packs, const Body& body) {
  constexpr int64_t width = width_of<P>;
  const int64_t together = batch > 2 * width * (thread_count() - 1) + width && packs * sizeof(P) <= 600 << 10 ? 2 : 1;
  const Loop loop{(batch + together * width - 1) / (together * width), together * cycles * parts<P> * parts<P>,
                  (shared + together * packs) * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    Lookahead ahead(0, 0);
    for (int64_t step = begin; step < end; ++step) {
      const int64_t first = step * together * width;
      const auto count = static_cast<int>(min(together * width, batch - first));
      const Group one{first, min<int>(count, width), ahead};
      body(Groups{{one, {first + width, count - one.count, ahead}}, count > width ? 2 : 1}, static_cast<P*>(scratch));
    }
  });
}

}  // namespace batchlas::simd::BATCHLAS_ISA

template <class R>
struct batchlas::gpu::Constants<batchlas::simd::BATCHLAS_ISA::Twin<R>> : Constants<R> {};
