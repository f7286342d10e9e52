// Two-sided Jacobi for a block of any size, in the order of an odd-even transposition sort (Luk and Park, 1989). A
// round rotates disjoint pairs of neighbouring indices and swaps each pair, so n rounds make a sweep. The first
// threads, the planners, compute a round's rotations while the other threads, the workers, apply the previous round's
// to the eigenvectors. Then each worker rotates one meeting: the 2 x 2 block of the lower triangle where the rows of
// one pair cross the columns of another.
#pragma once

#include "batchlas/device/detail/jacobi.hh"
#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

/// The number of pairs in a round, counting the incomplete or empty ones at the two ends.
BATCHLAS_INLINE constexpr int jacobi_pairs(int n) { return n / 2 + 1; }
BATCHLAS_INLINE constexpr int jacobi_meetings(int n) { return jacobi_pairs(n) * (jacobi_pairs(n) - 1) / 2; }
BATCHLAS_INLINE constexpr int jacobi_planners(int n) { return round_up(jacobi_pairs(n), 32); }
/// The most threads that a round has work for.
BATCHLAS_INLINE constexpr int jacobi_threads(int n) { return jacobi_planners(n) + jacobi_meetings(n); }

template <class T, bool Vectors>
class JacobiRounds {
 public:
  using R = RealOf<T>;
  struct alignas(2 * sizeof(R)) Plan {
    Rotation<T> rotation;
  };

  /// `plans` has room for twice `jacobi_pairs`. The columns of `v` are padded with zeros to whole chunks.
  BATCHLAS_DEVICE JacobiRounds(const gpu::WholeBlock& block, int n, LocalMatrix<T> a, LocalMatrix<T> v, Plan* plans)
      : block_(block),
        n_(n),
        a_(a),
        v_(v),
        plans_(plans),
        workers_(block.size() > jacobi_planners(n) ? block.size() - jacobi_planners(n) : block.size()),
        worker_(block.lane() < block.size() - workers_ ? idle : block.lane() - (block.size() - workers_)),
        first_pivots_{pivot(block.lane(), 0), pivot(block.lane(), 1)},
        first_meeting_(meeting(worker_)),
        first_piece_(piece(worker_)),
        piece_step_(piece(workers_)) {}

  /// An entry of the lower triangle. The even rows are stored first, so that neighbouring pairs lie in neighbouring
  /// banks.
  BATCHLAS_DEVICE T& entry(int row, int col) const { return a_((row >> 1) + (row & 1) * ((n_ + 1) >> 1), col); }
  BATCHLAS_DEVICE R diagonal(int i) const { return real(entry(i, i)); }

  BATCHLAS_DEVICE void sweep() const { block_.size() >= jacobi_threads(n_) ? sweep<true>() : sweep<false>(); }

 private:
  /// The worker number of a planner. It is beyond every task, so the planner takes none.
  static constexpr int idle = 1 << 16;

  /// Two indices to rotate. An index without a partner has p = q.
  struct Pair {
    int p;
    int q;
  };
  /// The 2 x 2 diagonal block of a pair, from which its rotation is computed.
  struct Pivot {
    bool present;
    T* pp;
    T* qp;
    T* qq;
    Rotation<T>* rotation;
  };
  /// Two pairs, or a pair and a chunk of rows.
  struct Task {
    int row;
    int col;
  };

  BATCHLAS_DEVICE Pair pair(int number, int parity) const {
    return {max(2 * number - parity, 0), min(2 * number - parity + 1, n_ - 1)};
  }
  BATCHLAS_DEVICE Rotation<T>& rotation(int number, int parity) const {
    return plans_[parity * jacobi_pairs(n_) + number].rotation;
  }

  BATCHLAS_DEVICE Pivot pivot(int number, int parity) const {
    const int last = min(number, (n_ - 1 + parity) / 2);
    const auto [p, q] = pair(last, parity);
    return {number == last, &entry(p, p), &entry(q, p), &entry(q, q), &rotation(last, parity)};
  }

  /// Maps an index to a block below the diagonal. The triangle of blocks is folded into a rectangle, in which a long
  /// column and a short one share each line.
  BATCHLAS_DEVICE Task meeting(int index) const {
    const int pairs = jacobi_pairs(n_);
    const int line = index / pairs;
    const int along = index - line * pairs;
    return along < pairs - 1 - line ? Task{line + 1 + along, line} : Task{along, pairs - 2 - line};
  }

  BATCHLAS_DEVICE int chunks() const { return (n_ + Chunk<T>::size - 1) / Chunk<T>::size; }
  BATCHLAS_DEVICE Task piece(int index) const { return {index % chunks(), index / chunks()}; }

  /// With `EnoughThreads` no thread has a second pair or meeting, so its addresses are computed once.
  template <bool EnoughThreads>
  BATCHLAS_DEVICE void sweep() const {
    BATCHLAS_ROLLED
    for (int done = 0; done < n_; done += 2) {
      round<EnoughThreads>(0, done > 0);
      round<EnoughThreads>(1, true);
    }
    if constexpr (Vectors) rotate_vectors(1);
  }

  template <bool EnoughThreads>
  BATCHLAS_DEVICE void round(int parity, bool follows_one) const {
    if constexpr (EnoughThreads) {
      plan(first_pivots_[parity]);
    } else {
      BATCHLAS_ROLLED
      for (int number = block_.lane(); number < jacobi_pairs(n_); number += block_.size()) plan(pivot(number, parity));
    }
    if (Vectors && follows_one) rotate_vectors(1 - parity);
    block_.sync();
    if constexpr (EnoughThreads) {
      if (worker_ < jacobi_meetings(n_)) rotate_block(first_meeting_, parity);
    } else {
      BATCHLAS_ROLLED
      for (int index = worker_; index < jacobi_meetings(n_); index += workers_) rotate_block(meeting(index), parity);
    }
    block_.sync();
  }

  BATCHLAS_DEVICE static void plan(const Pivot& at) {
    if (!at.present) return;
    const R app = real(*at.pp);
    const R aqq = real(*at.qq);
    const T aqp = *at.qp;
    const bool wanted = JacobiRotation<T>::needed(app, aqp, aqq) && at.pp != at.qq;
    // The rotation is computed without waiting for `wanted`, and may be NaN where that is false.
    const JacobiRotation<T> step(true, app, aqp, aqq);
    const R shift = select(wanted, step.shift, R(0));
    *at.rotation = {select(wanted, step.rotation.c, R(1)), choose(wanted, step.rotation.s, T{})};
    *at.qp = choose(wanted, T{}, conj(aqp));
    *at.pp = make<T>(aqq + shift);
    *at.qq = make<T>(app - shift);
  }

  BATCHLAS_DEVICE void rotate_block(Task pairs, int parity) const {
    const Pair rows = pair(pairs.row, parity);
    const Pair cols = pair(pairs.col, parity);
    if (rows.p > rows.q) return;
    T pp = entry(rows.p, cols.p);
    T pq = entry(rows.p, cols.q);
    T qp = entry(rows.q, cols.p);
    T qq = entry(rows.q, cols.q);
    const Rotation<T> right = rotation(pairs.col, parity);
    Rotation<T> left = rotation(pairs.row, parity);
    left.s = conj(left.s);
    right.apply(pp, pq);
    right.apply(qp, qq);
    left.apply(pp, qp);
    left.apply(pq, qq);
    entry(rows.p, cols.p) = qq;
    entry(rows.p, cols.q) = qp;
    entry(rows.q, cols.p) = pq;
    entry(rows.q, cols.q) = pp;
  }

  BATCHLAS_DEVICE void rotate_vectors(int parity) const {
    BATCHLAS_ROLLED
    for (Task at = first_piece_; 2 * at.col + parity + 1 < n_;) {
      Chunk<T>& first = v_.chunk_at(at.row * Chunk<T>::size, 2 * at.col + parity);
      Chunk<T>& second = v_.chunk_at(at.row * Chunk<T>::size, 2 * at.col + parity + 1);
      Chunk<T> x = first;
      Chunk<T> y = second;
      const SteadyRotation<T> turn(rotation(at.col + parity, parity));
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk<T>::size; ++i) turn.apply(x[i], y[i]);
      first = y;
      second = x;
      at = {at.row + piece_step_.row, at.col + piece_step_.col};
      if (at.row >= chunks()) at = {at.row - chunks(), at.col + 1};
    }
  }

  gpu::WholeBlock block_;
  int n_;
  LocalMatrix<T> a_;
  LocalMatrix<T> v_;
  Plan* plans_;
  int workers_;
  int worker_;
  Pivot first_pivots_[2];
  Task first_meeting_;
  Task first_piece_;
  Task piece_step_;
};

}  // namespace batchlas::device
