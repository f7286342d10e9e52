// The choice of a pivot by LAPACK's rule, and the division by it.
#pragma once

#include "batchlas/device/detail/lu_slab.hh"
#include "batchlas/gpu/bits.hh"

namespace batchlas::ops::lu_panel {

using namespace device;

/// A candidate for the pivot. The larger size wins, and of equal sizes the earlier position. The default loses to every
/// row.
template <class R>
struct alignas(16) Candidate {
  uint32_t high = 0;
  uint32_t low = 0;
  uint32_t rank = 0;

  template <class T>
  BATCHLAS_DEVICE static Candidate of(T value, int position) {
    const uint64_t bits = size_bits(size1(value));
    const auto rank = ~static_cast<uint32_t>(position);
    return sizeof(R) == 4 ? Candidate{static_cast<uint32_t>(bits), 0, rank}
                          : Candidate{static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits), rank};
  }

  BATCHLAS_DEVICE int position() const { return static_cast<int>(~rank); }
  BATCHLAS_DEVICE bool beats(const Candidate& other) const {
    return high != other.high ? high > other.high : (low != other.low ? low > other.low : rank > other.rank);
  }

  BATCHLAS_DEVICE Candidate best_of(const gpu::Team<32>& team) const {
    Candidate best{team.max(high)};
    if constexpr (sizeof(R) == 8) best.low = team.max(high == best.high ? low : 0);
    best.rank = team.max(high == best.high && low == best.low ? rank : 0);
    return best;
  }

  /// The lane whose candidate is the best, as a mask. The leading words seldom tie.
  BATCHLAS_DEVICE uint32_t leader(const gpu::Team<32>& team) const {
    const uint32_t leaders = team.ballot(high == team.max(high));
    if (!team.any_in_subgroup((leaders & (leaders - 1)) != 0)) return leaders;
    const uint32_t equal = team.ballot(rank == best_of(team).rank);
    return equal & (0 - equal);
  }
};

template <class T>
BATCHLAS_DEVICE bool is_bounded(T x) {
  return size1(x) < Constants<RealOf<T>>::infinity;
}

template <class T>
BATCHLAS_DEVICE bool is_regular(T pivot) {
  return size1(pivot) != 0 && is_bounded(pivot);
}

/// What the column below a pivot is divided by.
template <class T>
BATCHLAS_DEVICE Divisor<T> divisor_of(T pivot) {
  return Divisor<T>(choose(size1(pivot) == 0, make<T>(1), pivot));
}

}  // namespace batchlas::ops::lu_panel
