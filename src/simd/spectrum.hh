// Sorts the values and vectors in a tile, and fixes the vectors' phases. Zeros are made positive, because their signs
// are the only bits that can depend on the other lanes.
#pragma once

#include "simd/transfer.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// The largest order at which the steps around an iteration have code of their own. SSE2 is only a fallback.
inline constexpr int largest_tiny_order = largest_fixed_order >= 4 ? 4 : 0;

/// Where a stable ascending sort puts `keys[j]`, in each lane.
template <class R>
class SortedPlace {
 public:
  BATCHLAS_INLINE SortedPlace(Group group, const R* keys, int count, int j) : group_(group) {
    R before{};
    R after{};
    for (int i = 0; i < j && j < count; ++i) before = before + select(keys[i] <= keys[j], R(1), R(0));
    for (int i = j + 1; i < count; ++i) after = after + select(keys[i] < keys[j], R(1), R(0));
    places_ = to_integers(j < count ? before + after : R(j));
  }

  BATCHLAS_INLINE void store_value(const AnyMatrix& values, R value) const {
    move_piece<Direction::Store, 1>(first_item<R>(values, group_), offsets<R>(values, values.inc), &value, 0);
  }

  template <class P>
  BATCHLAS_INLINE void store_column(const AnyMatrix& vectors, P* column, int rows) const {
    move_line<Direction::Store>(first_item<P>(vectors, group_), vectors.inc, offsets<P>(vectors, vectors.ld), column, 1,
                                rows);
  }

 private:
  template <class Stored>
  BATCHLAS_INLINE LaneOffsets<Stored> offsets(const AnyMatrix& matrix, int64_t step) const {
    LaneOffsets<Stored> offsets(group_.count, matrix.stride);
    BATCHLAS_STRAIGHT
    for (int lane = 0; lane < width_of<R>; ++lane) offsets.of_lane[lane] += places_[lane] * step * parts<Stored>;
    return offsets;
  }

  Group group_;
  decltype(to_integers(R{})) places_;
};

template <class P>
BATCHLAS_INLINE void exchange_where(MaskOf<P> lanes, P* x, P* y, int count) {
  for (int i = 0; i < count; ++i) {
    const P old = x[i];
    x[i] = choose(lanes, y[i], old);
    y[i] = choose(lanes, old, y[i]);
  }
}

/// The same sort for a constant count, by blends in registers. `exchange(lanes, j)` is to exchange whatever belongs to
/// keys j and j + 1 in those lanes.
template <int Count, class R>
BATCHLAS_INLINE void sort_in_registers(R* keys, const auto& exchange) {
  BATCHLAS_STRAIGHT
  for (int round = 0; round < Count; ++round) {
    BATCHLAS_STRAIGHT
    for (int j = round % 2; j + 1 < Count; j += 2) {
      const MaskOf<R> lanes = keys[j + 1] < keys[j];
      exchange_where(lanes, keys + j, keys + j + 1, 1);
      exchange(lanes, j);
    }
  }
}

/// Makes the first largest component real and positive, and returns the phase that did so.
template <class P>
BATCHLAS_INLINE P align(P* vector, int rows, MaskOf<P> failed) {
  using R = RealOf<P>;
  const auto size_of = [](P x) { return is_complex_v<P> ? norm(x) : abs(real(x)); };
  P largest = vector[0];
  R size = size_of(largest);
  for (int i = 1; i < rows; ++i) {
    largest = choose(size_of(vector[i]) > size, vector[i], largest);
    size = max(size_of(vector[i]), size);
  }
  const P phase = aligning_phase(largest);
  for (int i = 0; i < rows; ++i) {
    P aligned = vector[i] * phase;
    if constexpr (is_complex_v<P>) {
      aligned.im = select((vector[i].re == largest.re) & (vector[i].im == largest.im), R(0), aligned.im);
    }
    vector[i] = choose(failed, not_a_number<P>(), aligned + P{});
  }
  return phase;
}

}  // namespace batchlas::simd::BATCHLAS_ISA
