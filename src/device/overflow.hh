// Notices a solution that overflows.
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::device {

/// The `info` of an item whose input is finite, but whose result its type cannot hold.
inline constexpr int32_t out_of_range = -2;

/// The leading bits of a size. They order as sizes do, with NaN above everything, and only 0 has the key 0.
BATCHLAS_DEVICE uint32_t size_key(float size) { return gpu::bit_cast<uint32_t>(size) & 0x7FFFFFFFU; }
BATCHLAS_DEVICE uint32_t size_key(double size) {
  const auto bits = gpu::bit_cast<uint64_t>(size);
  return (static_cast<uint32_t>(bits >> 32) & 0x7FFFFFFFU) | (static_cast<uint32_t>(bits) != 0 ? 1 : 0);
}

template <class R>
BATCHLAS_DEVICE R size_of_key(uint32_t key) {
  if constexpr (sizeof(R) == 4) {
    return gpu::bit_cast<R>(key);
  } else {
    return gpu::bit_cast<R>(uint64_t{key} << 32);
  }
}

/// These give each thread of a group what all of them have seen, to at least 19 bits.
template <class Group, class R>
BATCHLAS_DEVICE R least_in(Group& group, R size) {
  return size_of_key<R>(~group.max(~size_key(size)));
}
template <class Group, class R>
BATCHLAS_DEVICE Magnitude<R> joined(Group& group, Magnitude<R> seen) {
  const R largest = size_of_key<R>(group.max(size_key(seen.largest + seen.zero_or_nan)));
  return {largest, largest * R(0)};
}

/// What a solver has seen of an item's right-hand sides and of their solutions.
template <class R>
struct OverflowCheck {
  Magnitude<R> sides{};
  Magnitude<R> solution{};

  /// Whether the solution overflowed. The system's matrix must be finite and nonsingular.
  BATCHLAS_DEVICE auto overflowed() const { return select(sides.finite(), solution.zero_or_nan, R(0)) != R(0); }

  /// `overflowed`, over all that a team has read. Every thread of its warp must call this.
  template <class Team>
  BATCHLAS_DEVICE bool overflowed_in(const Team& team) const {
    if (__builtin_expect(!team.any_in_subgroup(!solution.finite()), 1)) return false;
    return team.max(sides.finite() ? (solution.finite() ? 0U : 1U) : 2U) == 1;
  }
};

}  // namespace batchlas::device
