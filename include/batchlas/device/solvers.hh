// Cholesky and LU for a group of threads in a user's kernel, over the factorisations of the library's own kernels.
//
// The rules of blas.hh apply, and all teams of a subgroup pass the same order and number of right-hand sides. Each
// returns the item's `info` to every thread.
#pragma once

#include "batchlas/device/detail/cholesky.hh"
#include "batchlas/device/detail/lu.hh"
#include "batchlas/device/detail/substitute.hh"
#include "batchlas/device/room.hh"

namespace batchlas::device {
namespace detail {

template <class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int cholesky_in(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& lower) {
  room.take(group, lower, false);
  const int status = share_status(group, cholesky(group, room.local(), lower.rows), {room.integers[0], 0});
  group.sync();
  return status;
}

/// Overwrites each column of `b`, whose row `source(i)` becomes row i, with what `first` and `second` make of it.
template <class Group, class T, class Source, class First, class Second>
BATCHLAS_DEVICE void substitute_columns(const Group& group, LocalMatrix<T> x, const View<T>& b, bool failed,
                                        const Source& source, const First& first, const Second& second) {
  for (int col = 0; col < b.cols; ++col) {
    for (int i = group.lane(); i < b.rows; i += group.size()) x[i] = b(source(i), col);
    group.sync();
    first.solve(group, x);
    second.solve(group, x);
    for (int i = group.lane(); i < b.rows; i += group.size()) b.set(i, col, failed ? not_a_number<T>() : x[i]);
    group.sync();
  }
}

/// A step at a time, for a block of any size.
template <class T>
BATCHLAS_DEVICE int eliminate(const gpu::WholeBlock& block, const LuMatrix<T>& lu) {
  struct Candidate {
    uint64_t size;
    int64_t row;
  };
  const auto better = [](Candidate a, Candidate b) {
    return a.size > b.size || (a.size == b.size && a.row < b.row) ? a : b;
  };
  const auto team = block.team();
  const int n = lu.rows;
  for (int i = block.lane(); i < n; i += block.size()) lu.origins[i] = i;
  for (int k = 0; k < n; ++k) {
    Candidate best{0, k};
    for (int i = k + team.lane(); i < n; i += team.size()) best = better(best, {size_bits(size1(lu.a(i, k))), i});
    best = team.reduce(best, better);
    const auto pivot = static_cast<int>(best.row);
    const Divisor<T> divisor(choose(best.size == 0, make<T>(1), lu.a(pivot, k)));
    block.sync();
    if (block.lane() == 0) swap_if(true, lu.origins[k], lu.origins[pivot]);
    for (int j = block.lane(); j < n; j += block.size()) swap_if(true, lu.a(k, j), lu.a(pivot, j));
    block.sync();
    for (int i = k + 1 + block.lane(); i < n; i += block.size()) lu.a(i, k) = divisor.divide(lu.a(i, k));
    block.sync();
    const LocalMatrix<T> rest{&lu.a(k + 1, k + 1), lu.a.ld};
    for_entries(block, n - k - 1, n - k - 1,
                [&](int i, int j) { rest(i, j) = subtract_product(rest(i, j), rest(i, -1), rest(-1, j)); });
    block.sync();
  }
  return first_failure(team, lu);
}

}  // namespace detail

/// Overwrites the `uplo` triangle of a Hermitian positive definite `a` with its Cholesky factor. Returns 0, or the
/// order of the first minor that is not finite and positive definite. Of the room's own matrix it spoils the other
/// triangle.
template <class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int potrf(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& a,
                          Uplo uplo = Uplo::Lower) {
  const View<T> lower = as_lower(uplo, a);
  const int status = detail::cholesky_in(group, room, lower);
  for_entries(group, a.rows, a.rows, [&](int i, int j) {
    if (i >= j) lower.set(i, j, room.local()(i, j));
  });
  group.sync();
  return status;
}

/// Overwrites `b` with A⁻¹ `b`, or with NaN if `potrf` would fail on `a`, which it only reads.
template <class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int posv(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& a, const View<T>& b,
                         Uplo uplo = Uplo::Lower) {
  const int status = detail::cholesky_in(group, room, as_lower(uplo, a));
  detail::substitute_columns(
      group, room.vector(0), b, status != 0, [](int i) { return i; },
      Substitution<T, Triangle::Lower, Diagonal::Roots, false>(room.local(), a.rows),
      Substitution<T, Triangle::Lower, Diagonal::Roots, true>(room.local(), a.rows));
  return status;
}

/// Overwrites `b` with `a`⁻¹ `b`, by LU with partial pivoting, and only reads `a`. Returns 0, or the first step whose
/// pivot is zero or not finite; then `b` is NaN.
template <class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int gesv(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& a, const View<T>& b) {
  using Sizes = Room<T, MaxOrder, Group>;
  const int n = a.rows;
  room.take(group, a, true);
  const LuMatrix<T> lu{room.local(), {room.integers[0], 0}, {room.integers[1], 0}, n, n, n};
  int status = 0;
  if constexpr (Sizes::is_block) {
    status = detail::eliminate(group, lu);
  } else {
    lu_by_team<Sizes::rows, quad>(group, lu);
    status = first_failure(group, lu);
  }
  group.sync();
  detail::substitute_columns(
      group, room.vector(0), b, status != 0, [&](int i) { return lu.origins[i]; },
      Substitution<T, Triangle::Lower, Diagonal::Ones, false>(lu.a, n),
      Substitution<T, Triangle::Upper, Diagonal::General, false>(lu.a, n));
  return status;
}

}  // namespace batchlas::device
