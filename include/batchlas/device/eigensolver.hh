// The Hermitian eigenproblem for a group of threads in a user's kernel. A team takes the Householder reduction and the
// QL iteration of the library's own kernel, and a block takes Jacobi rotations in rounds of disjoint pairs.
#pragma once

#include "batchlas/device/jacobi.hh"
#include "batchlas/device/ql.hh"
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

/// Round r pairs each index with itself xor r. A thread rotates the 2 x 2 block where two pairs meet.
template <class T, bool Vectors>
struct JacobiRounds {
  using R = RealOf<T>;
  gpu::WholeBlock block;
  int n;
  LocalMatrix<T> a;  ///< Both triangles, without the diagonal.
  LocalMatrix<T> v;
  Band<R>* bands;  ///< The diagonal, and the cosine of the pair that starts there.
  LocalMatrix<T> sines;

  /// Whether any entry is not yet negligible.
  BATCHLAS_DEVICE bool unfinished() const {
    uint32_t found = 0;
    for_entries(block.team(), n, n, [&](int q, int p) {
      if (q > p && JacobiRotation<T>::needed(bands[p].d, a(q, p), bands[q].d)) found = 1;
    });
    found = block.team().max(found);
    block.sync();
    return found != 0;
  }

  BATCHLAS_DEVICE void sweep() const {
    for (int top = 1; top < n; top *= 2) {
      for (int round = top; round < 2 * top; ++round) take(round, top);
    }
  }

 private:
  /// `top` is the highest bit of `round`, which the lesser index of a pair lacks.
  BATCHLAS_DEVICE void take(int round, int top) const {
    const int pairs = n / (2 * top) * top + min(n % (2 * top), top);
    const auto first_of = [&](int pair) { return pair + (pair & -top); };
    for (int pair = block.lane(); pair < pairs; pair += block.size()) plan(first_of(pair), first_of(pair) ^ round);
    block.sync();
    for_entries(block, pairs, pairs, [&](int row, int col) {
      if (row > col) rotate_block(first_of(row), first_of(col), round);
    });
    for_entries(block, Vectors ? n : 0, pairs, [&](int i, int pair) {
      const int p = first_of(pair);
      if ((p ^ round) < n) rotation(p).apply(v(i, p), v(i, p ^ round));
    });
    block.sync();
  }

  BATCHLAS_DEVICE Rotation<T> rotation(int p) const { return {bands[p].e, sines[p]}; }

  BATCHLAS_DEVICE void plan(int p, int q) const {
    bands[p].e = 1;
    sines[p] = T{};
    if (q >= n || !JacobiRotation<T>::needed(bands[p].d, a(q, p), bands[q].d)) return;
    const JacobiRotation<T> step(true, bands[p].d, a(q, p), bands[q].d);
    bands[p] = {bands[p].d - step.shift, step.rotation.c};
    bands[q].d += step.shift;
    sines[p] = step.rotation.s;
    a(q, p) = a(p, q) = T{};
  }

  BATCHLAS_DEVICE void rotate_block(int row, int col, int round) const {
    T x[2][2];
    const auto each = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int at = 0; at < 4; ++at) {
        const int i = at < 2 ? row : row ^ round;
        const int j = at % 2 == 0 ? col : col ^ round;
        visit(x[at / 2][at % 2], i, j, i < n && j < n);
      }
    };
    each([&](T& entry, int i, int j, bool inside) { entry = inside ? a(i, j) : T{}; });
    const Rotation<T> left{bands[row].e, conj(sines[row])};
    BATCHLAS_UNROLL
    for (auto& line : x) rotation(col).apply(line[0], line[1]);
    BATCHLAS_UNROLL
    for (int j = 0; j < 2; ++j) left.apply(x[0][j], x[1][j]);
    each([&](T entry, int i, int j, bool inside) {
      if (!inside) return;
      a(i, j) = entry;
      a(j, i) = conj(entry);
    });
  }
};

template <bool Vectors, class T, int MaxOrder>
BATCHLAS_DEVICE Spectrum<T> diagonalise(const gpu::WholeBlock& block, Room<T, MaxOrder, gpu::WholeBlock>& room, int n) {
  using R = RealOf<T>;
  const JacobiRounds<T, Vectors> rounds{block,         n, room.local(), room.second_matrix(), room.bands[0] + 1,
                                        room.vector(0)};
  Magnitude<R> magnitude;
  for_entries(block.team(), n, n, [&](int i, int j) { magnitude.see(i >= j ? rounds.a(i, j) : T{}); });
  const R largest = block.team().max(magnitude.finite() ? magnitude.largest : Constants<R>::infinity);
  const UnitScale<R> scale(largest);
  block.sync();
  for_entries(block, n, n, [&](int i, int j) {
    if (Vectors) rounds.v(i, j) = make<T>(i == j ? 1 : 0);
    if (i < j) return;
    const T entry = rounds.a(i, j) * scale.factor * Constants<R>::headroom;
    rounds.a(i, j) = entry;
    rounds.a(j, i) = conj(entry);
    if (i == j) rounds.bands[i].d = real(entry);
  });
  block.sync();
  int status = largest < Constants<R>::infinity ? 0 : -1;
  for (int sweep = 0; status == 0 && rounds.unfinished(); ++sweep) {
    rounds.sweep();
    if (sweep == jacobi_sweep_limit) status = n;
  }
  return {status, 1 / Constants<R>::headroom, scale.inverse, rounds.v};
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
