// The Hermitian eigenproblem for a group of threads, in a user's kernel or in syev's own. A team takes the Householder
// reduction and the QL iteration, and a block takes Jacobi rounds.
#pragma once

#include "batchlas/device/detail/jacobi_rounds.hh"
#include "batchlas/device/detail/ql.hh"
#include "batchlas/device/room.hh"

namespace batchlas::device {
namespace detail {

/// What an eigensolver leaves in its room. The values are the `d` of `bands`, in no order.
template <class T>
struct Spectrum {
  int status;
  RealOf<T> shrink;  ///< A value is to be multiplied by this, and then by `unit`.
  RealOf<T> unit;
  LocalMatrix<T> vectors;
};

template <bool Vectors, int Lanes, class T, int MaxOrder>
BATCHLAS_DEVICE Spectrum<T> diagonalise(const gpu::Team<Lanes>& group, Room<T, MaxOrder, gpu::Team<Lanes>>& room,
                                        int n) {
  constexpr int chunks = Room<T, MaxOrder, gpu::Team<Lanes>>::chunks;
  const gpu::Lanes team(group);
  const LocalMatrix<Band<RealOf<T>>> bands{room.bands[0] + 1, 0};
  const ScaledHermitian<T> scaled(team, room.local(), n, true, false);
  const Tridiagonalisation<T, chunks> reduction(team, room.local(), n, room.vector(0), room.vector(1));
  const RealOf<T> largest = reduction.reduce(bands);
  if constexpr (Vectors) reduction.form_q();
  const int unknown =
      QlIteration<T, chunks, Vectors>(team, n, largest, room.local()).run(bands, {room.bands[1] + 1, 0});
  return {scaled.finite ? unknown : -1, 1, scaled.unit, room.local()};
}

/// Gives every thread the largest `size(i, j)` of a lower triangle. At most n teams have entries to read, and each of
/// them writes its maximum to one of `cells`.
template <class R, class Size>
BATCHLAS_DEVICE R largest_in_triangle(const gpu::WholeBlock& block, int n, R* cells, const Size& size) {
  const gpu::Team<32> team = block.team();
  const int teams = min(block.size() / 32, n);
  R largest = 0;
  for_entries(block, n, n, [&](int i, int j) { largest = max(largest, i >= j ? size(i, j) : R(0)); });
  largest = team.max(largest);
  if (team.lane() == 0 && team.index() < teams) cells[team.index()] = largest;
  block.sync();
  return team.max(team.lane() < teams ? cells[team.lane()] : R(0));
}

template <bool Vectors, class T, int MaxOrder>
BATCHLAS_DEVICE Spectrum<T> diagonalise(const gpu::WholeBlock& block, Room<T, MaxOrder, gpu::WholeBlock>& room, int n) {
  using R = RealOf<T>;
  using Rounds = JacobiRounds<T, Vectors>;
  auto* const plans = reinterpret_cast<typename Rounds::Plan*>(room.vector(0).data);
  // The eigenvectors overwrite the given matrix.
  const LocalMatrix<T> given = room.local();
  const Rounds rounds(block, n, room.second_matrix(), given, plans);
  Band<R>* const bands = room.bands[0] + 1;
  const R largest = largest_in_triangle(block, n, reinterpret_cast<R*>(room.bands[1]), [&](int i, int j) {
    Magnitude<R> magnitude;
    magnitude.see(given(i, j));
    return magnitude.finite() ? magnitude.largest : Constants<R>::infinity;
  });
  const UnitScale<R> scale(largest);
  for_entries(block, round_up(n, quad), n, [&](int i, int j) {
    if (i >= j && i < n) rounds.entry(i, j) = given(i, j) * scale.factor * Constants<R>::headroom;
    if (Vectors) given(i, j) = make<T>(i == j ? 1 : 0);
  });
  block.sync();
  const auto remains = [&](int q, int p) {
    return JacobiRotation<T>::needed(rounds.diagonal(p), rounds.entry(q, p), rounds.diagonal(q)) && q > p ? 1U : 0U;
  };
  auto* const votes = reinterpret_cast<uint32_t*>(room.integers[0]);
  int status = largest < Constants<R>::infinity ? 0 : -1;
  BATCHLAS_ROLLED
  for (int sweep = 0; status == 0 && largest_in_triangle(block, n, votes, remains) > 0; ++sweep) {
    rounds.sweep();
    if (sweep == jacobi_sweep_limit) status = n;
  }
  for (int i = block.lane(); i < n; i += block.size()) bands[i].d = rounds.diagonal(i);
  block.sync();
  return {status, 1 / Constants<R>::headroom, scale.inverse, given};
}

/// Writes a unit vector with its largest component real and positive.
template <class T>
BATCHLAS_DEVICE void store_aligned(LocalMatrix<T> from, const View<T>& to, bool failed) {
  int peak = 0;
  for (int i = 1; i < to.rows; ++i) peak = exceeds(from[i], from[peak]) ? i : peak;
  const T phase = failed ? not_a_number<T>() : aligning_phase(from[peak]);
  for (int i = 0; i < to.rows; ++i)
    to.set(i, 0, i == peak && !failed ? make<T>(real(from[i] * phase)) : from[i] * phase);
}

template <bool Vectors, class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int find_spectrum(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& lower,
                                  const View<RealOf<T>>& w, const View<T>& v) {
  const int n = lower.rows;
  if (n == 0) return 0;
  room.take(group, lower, false);
  const Spectrum<T> found = diagonalise<Vectors>(group, room, n);
  const bool failed = found.status != 0;
  const auto* const bands = room.bands[0] + 1;
  for (int j = group.lane(); j < w.rows; j += group.size()) {
    int rank = 0;
    for (int i = 0; i < n; ++i) rank += (i < j ? bands[i].d <= bands[j].d : bands[i].d < bands[j].d) ? 1 : 0;
    w.set(failed ? j : rank, 0, failed ? Constants<RealOf<T>>::nan : bands[j].d * found.shrink * found.unit);
    if constexpr (Vectors) store_aligned(found.vectors.column(j), v.column(failed ? j : rank), failed);
  }
  group.sync();
  return found.status;
}

}  // namespace detail

/// The eigenvalues of a Hermitian `a`, which it only reads, in ascending order. The rules of solvers.hh apply. Returns
/// 0, or -1 if `a` is not finite; then the results are NaN.
template <class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int syev(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& a, const View<RealOf<T>>& w,
                         Uplo uplo = Uplo::Lower) {
  return detail::find_spectrum<false>(group, room, as_lower(uplo, a), w, {});
}

/// With the eigenvectors too, as the columns of `v`, which is not in the room. Each has its largest component real and
/// positive.
template <class Group, class T, int MaxOrder>
BATCHLAS_DEVICE int syev(const Group& group, Room<T, MaxOrder, Group>& room, const View<T>& a, const View<RealOf<T>>& w,
                         const View<T>& v, Uplo uplo = Uplo::Lower) {
  return detail::find_spectrum<true>(group, room, as_lower(uplo, a), w, v);
}

}  // namespace batchlas::device
