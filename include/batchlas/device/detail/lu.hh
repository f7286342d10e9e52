// LU factorisation with partial pivoting of a matrix in shared memory, by a thread or a team. Each form ends with a
// barrier.
#pragma once

#include "batchlas/device/detail/lu_slab.hh"

namespace batchlas::device {

/// Gives every thread the first step, from 1, whose pivot is zero or not finite; or 0.
/// A value that is not finite reaches a pivot unless it lies right of the last one. There it fails the last step.
template <class Group, class T>
BATCHLAS_DEVICE int first_failure(const Group& group, const LuMatrix<T>& lu) {
  using R = RealOf<T>;
  const int steps = lu.steps;
  uint32_t steps_failed = 0;
  BATCHLAS_ROLLED
  for (int k = group.lane(); k < lu.cols; k += group.size()) {
    const R size = size1(lu.a(min(k, steps - 1), k));
    const bool sound = size < Constants<R>::infinity && (size > 0 || k >= steps);
    if (!sound) steps_failed = max(steps_failed, static_cast<uint32_t>(max(steps - k, 1)));
  }
  steps_failed = group.max(steps_failed);
  return steps_failed == 0 ? 0 : steps + 1 - static_cast<int>(steps_failed);
}

template <class T>
BATCHLAS_DEVICE void swap_if(bool wanted, T& a, T& b) {
  const T first = choose(wanted, b, a);
  b = choose(wanted, a, b);
  a = first;
}

/// A thread holds the whole matrix, of at most four rows and columns, and exchanges rows by selection.
template <class T>
BATCHLAS_DEVICE void lu_by_thread(const LuMatrix<T>& lu) {
  Tile<T> a(lu.a, 0, 0);
  Quad<int> pivots{};
  Quad<int> origins{{0, 1, 2, 3}};
  BATCHLAS_UNROLL
  for (int k = 0; k < quad; ++k) {
    if (k >= lu.steps) break;
    int pivot = k;
    auto largest = size_bits(size1(a(k, k)));
    BATCHLAS_UNROLL
    for (int i = k + 1; i < quad; ++i) {
      const auto size = size_bits(size1(a(i, k)));
      const bool larger = i < lu.rows && size > largest;
      pivot = select(larger, i, pivot);
      largest = select(larger, size, largest);
    }
    pivots[k] = pivot + 1;
    BATCHLAS_UNROLL
    for (int i = k + 1; i < quad; ++i) {
      swap_if(pivot == i, origins[k], origins[i]);
      BATCHLAS_UNROLL
      for (int j = 0; j < quad; ++j) swap_if(pivot == i, a(k, j), a(i, j));
    }
    const Divisor<T> divisor(choose(largest == 0, make<T>(1), a(k, k)));
    BATCHLAS_UNROLL
    for (int i = k + 1; i < quad; ++i) {
      a(i, k) = divisor.divide(a(i, k));
      BATCHLAS_UNROLL
      for (int j = k + 1; j < quad; ++j) a(i, j) = subtract_product(a(i, j), a(i, k), a(k, j));
    }
  }
  a.store(lu.a, 0, 0);
  lu.pivots.quad_at(0) = pivots;
  lu.origins.quad_at(0) = origins;
}

/// The first column of the first slab, or panel. Slabs are aligned to the last column, so that a narrow one comes
/// first, where it has the fewest updates to take; it then starts before column 0.
template <int Width>
BATCHLAS_INLINE constexpr int first_slab(int cols) {
  return cols - round_up(cols, Width);
}

/// Left-looking LU, in which one team factorises the slabs in turn.
template <int Rows, int Width, int Lanes, class T>
BATCHLAS_DEVICE void lu_by_team(const gpu::Team<Lanes>& team, const LuMatrix<T>& lu) {
  LuSlab<T, Lanes, Rows, Width> slab(team, lu);
  const int last = lu.cols - Width;
  BATCHLAS_ROLLED
  for (int first = first_slab<Width>(lu.cols); first <= last; first += Width) {
    slab.load(first);
    slab.apply(0, min(first, lu.steps));
    slab.factorise();
    team.sync();
    slab.store(first == last);
    team.sync();
  }
  BATCHLAS_ROLLED
  for (int first = first_slab<Width>(lu.cols); first < last; first += Width) {
    slab.load(first);
    team.sync();
    slab.store(true);
    team.sync();
  }
}

}  // namespace batchlas::device
