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

/// `count` entries that lie `inc` apart, and zeros in any other lanes.
template <class P>
BATCHLAS_INLINE P load_run(const ScalarOf<P>* from, int64_t inc, int64_t count) {
  using V = Vector<ElementOf<P>>;
  if (inc == 1 && count >= width_of<P>) {
    if constexpr (is_complex_v<P>) {
      const V low = read<V>(from);
      const V high = read<V>(from + width_of<P> / 2);
      return {V(shuffle<EverySecond<0>>(low, high)), V(shuffle<EverySecond<1>>(low, high))};
    } else {
      return read<V>(from);
    }
  }
  V re{};
  V im{};
  BATCHLAS_STRAIGHT
  for (int lane = 0; lane < width_of<P>; ++lane) {
    if (lane >= count) break;
    const ScalarOf<P> value = gpu::load(from + lane * inc);
    re[lane] = real(value);
    im[lane] = imag(value);
  }
  return make<P>(re, im);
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

/// The sum of a pack's lanes, by halves.
template <class P>
BATCHLAS_INLINE ScalarOf<P> sum_of_lanes(P pack) {
  ScalarOf<P> sums[width_of<P>];
  BATCHLAS_STRAIGHT
  for (int lane = 0; lane < width_of<P>; ++lane) sums[lane] = in_lane(pack, lane);
  BATCHLAS_STRAIGHT
  for (int half = width_of<P> / 2; half > 0; half /= 2) {
    BATCHLAS_STRAIGHT
    for (int lane = 0; lane < half; ++lane) sums[lane] = sums[lane] + sums[lane + half];
  }
  return sums[0];
}

}  // namespace batchlas::simd::BATCHLAS_ISA
