// Consecutive entries of one item in the lanes of a pack, for kernels that take an item at a time.
#pragma once

#include "batchlas/gpu/entries.hh"
#include "simd/transfer.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class P>
struct LaneType {
  using Type = ElementOf<P>;
};
template <class R>
struct LaneType<Complex<R>> {
  using Type = Complex<ElementOf<R>>;
};
/// The real or complex type in each lane of a pack.
template <class P>
using ScalarOf = typename LaneType<P>::Type;

template <class P>
BATCHLAS_INLINE P in_every_lane(ScalarOf<P> value) {
  return make<P>(RealOf<P>(real(value)), RealOf<P>(imag(value)));
}

template <class P>
BATCHLAS_INLINE ScalarOf<P> in_lane(const P& pack, unsigned lane) {
  if constexpr (is_complex_v<P>) {
    return {pack.re.lanes[lane], pack.im.lanes[lane]};
  } else {
    return pack.lanes[lane];
  }
}

template <int Part>
struct EverySecond {
  static consteval int source(int i) { return 2 * i + Part; }
};

/// The first `count` real numbers, where that may be any number, and zeros in any other lanes. No others are read.
template <class R>
BATCHLAS_INLINE Vector<R> read_first(const R* from, int64_t count) {
  const auto wanted = static_cast<int>(min<int64_t>(max<int64_t>(count, 0), vector_width<R>));
#if defined(__AVX512F__)
  if constexpr (sizeof(R) == 4) {
    return _mm512_maskz_loadu_ps((1U << wanted) - 1, from);
  } else {
    return _mm512_maskz_loadu_pd((1U << wanted) - 1, from);
  }
#elif defined(__AVX2__)
  const auto mask = reinterpret_cast<__m256i>(Vector<int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < wanted * int{sizeof(R) / 4});
  if constexpr (sizeof(R) == 4) {
    return _mm256_maskload_ps(from, mask);
  } else {
    return _mm256_maskload_pd(from, mask);
  }
#else
  Vector<R> vector{};
  BATCHLAS_STRAIGHT
  for (int lane = 0; lane < vector_width<R>; ++lane) vector[lane] = lane < wanted ? from[lane] : 0;
  return vector;
#endif
}

/// `count` entries that lie `inc` apart, and zeros in any other lanes.
template <class P>
BATCHLAS_INLINE P load_run(const ScalarOf<P>* from, int64_t inc, int64_t count) {
  using R = ElementOf<P>;
  using V = Vector<R>;
  constexpr int width = width_of<P>;
  const auto* const reals = reinterpret_cast<const R*>(from);
  V held[parts<P>];
  if (inc == 1) {
    BATCHLAS_STRAIGHT
    for (int k = 0; k < parts<P>; ++k)
      held[k] =
          count >= width ? read<V>(reals + k * width) : read_first(reals + k * width, count * parts<P> - k * width);
  } else {
    V gathered[parts<P>] = {};
    const int64_t lanes = min<int64_t>(count, width);
    _Pragma("GCC unroll 1") for (int64_t lane = 0; lane < lanes; ++lane)
        __builtin_memcpy(reinterpret_cast<R*>(gathered) + lane * parts<P>, from + lane * inc, sizeof(*from));
    BATCHLAS_STRAIGHT
    for (int k = 0; k < parts<P>; ++k) held[k] = gathered[k];
  }
  if constexpr (is_complex_v<P>) {
    return {V(shuffle<EverySecond<0>>(held[0], held[1])), V(shuffle<EverySecond<1>>(held[0], held[1]))};
  } else {
    return held[0];
  }
}

template <int First, int Width>
struct InTurn {
  static consteval int source(int i) { return First + i / 2 + i % 2 * Width; }
};

/// Writes a whole pack as consecutive entries.
template <class P>
BATCHLAS_INLINE void store_run(ScalarOf<P>* to, P run) {
  if constexpr (is_complex_v<P>) {
    constexpr int width = width_of<P>;
    write(to, shuffle<InTurn<0, width>>(run.re.lanes, run.im.lanes));
    write(to + width / 2, shuffle<InTurn<width / 2, width>>(run.re.lanes, run.im.lanes));
  } else {
    write(to, run.lanes);
  }
}

/// Moves a group of vectors, which may be neighbours in memory, to or from a column of packs.
template <Direction Way, class P>
BATCHLAS_INLINE void move_lanes(const AnyMatrix& vectors, Group group, Tile<P> column) {
  if constexpr (!is_complex_v<P>) {
    if (vectors.stride == 1 && group.count == width_of<P>) {
      for (int64_t i = 0; i < vectors.rows; ++i) {
        auto* const run = first_item<P>(vectors, group) + i * vectors.inc;
        Way == Direction::Load ? void(column(i, 0) = read<Vector<ElementOf<P>>>(run)) : write(run, column(i, 0).lanes);
      }
      return group.ahead.advance(vectors.rows);
    }
  }
  move_strided<Way>(vectors, group, column, Part::Whole);
}

template <int Distance>
struct Partner {
  static consteval int source(int i) { return i ^ Distance; }
};

/// The combination of all lanes by halves, in every lane.
template <int Lanes = 0, class V, class Combine>
BATCHLAS_INLINE V fold_lanes(V x, const Combine& combine) {
  if constexpr (constexpr int half = (Lanes == 0 ? length_of<V> : Lanes) / 2; half == 0) {
    return x;
  } else {
    return fold_lanes<half>(V(combine(x, shuffle<Partner<half>>(x, x))), combine);
  }
}

/// The sum of a pack's lanes, by halves.
template <class P>
BATCHLAS_INLINE ScalarOf<P> sum_of_lanes(P pack) {
  const auto add = [](auto a, auto b) __attribute__((always_inline)) { return a + b; };
  return make<ScalarOf<P>>(fold_lanes(real(pack).lanes, add)[0], fold_lanes(imag(pack).lanes, add)[0]);
}

/// 0, 1, 2 and so on.
template <class R>
BATCHLAS_INLINE Pack<R> lane_numbers() {
  Pack<R> numbers{};
  BATCHLAS_STRAIGHT
  for (int lane = 0; lane < numbers.width; ++lane) numbers.lanes[lane] = static_cast<R>(lane);
  return numbers;
}

}  // namespace batchlas::simd::BATCHLAS_ISA
