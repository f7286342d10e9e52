// The QL iteration of a team on a tridiagonal matrix in shared memory. Every lane repeats the scalar recurrence and
// rotates its own rows of the eigenvectors. A step reads one copy of the matrix and writes another, so the lanes need
// one barrier a step.
#pragma once

#include "batchlas/device/detail/rotation.hh"
#include "batchlas/device/detail/tridiagonalise.hh"

namespace batchlas::device {

template <class T, int Chunks, bool Vectors>
class QlIteration {
 public:
  using R = RealOf<T>;
  using Bands = LocalMatrix<Band<R>>;

  /// `largest` is the largest entry, against which others are negligible. `z` is multiplied by the eigenvectors.
  BATCHLAS_DEVICE QlIteration(const gpu::Lanes& team, int n, R largest, LocalMatrix<T> z)
      : team_(team), rows_(team, n), z_(z), n_(n), negligible_(Constants<R>::epsilon * largest) {}

  /// Leaves the eigenvalues on the diagonal of `bands`, unsorted. Returns how many did not converge, which should be 0.
  /// The entry before the first of `bands` and of `spare` must be readable.
  BATCHLAS_DEVICE int run(Bands bands, Bands spare) const {
    constexpr int steps_per_value = 30;
    Bands from = bands;
    Bands to = spare;
    int top = 0;
    int bottom = 0;
    Block block = block_from(from, 0);
    BATCHLAS_ROLLED
    for (int steps = 0; steps < steps_per_value * n_; ++steps) {
      for (; top < n_ && abs(from[top].e) <= block.negligible; ++top) {
        if (team_.lane() == 0) to[top] = from[top];
        if (top + 1 == block.end) block = block_from(from, top + 1);
      }
      if (!team_.any_in_subgroup(top < n_)) break;
      if (top < n_ && (Vectors ? rows_.any() : team_.lane() == 0)) {
        if (bottom <= top) bottom = next_split(from, top + 1, block.negligible);
        BATCHLAS_ROLLED
        for (int i = team_.lane() == 0 ? bottom + 1 : n_; i < n_; ++i) to[i] = from[i];
        bottom = step(from, to, top, bottom, block.negligible);
      }
      team_.sync();
      const Bands written = to;
      to = from;
      from = written;
    }
    team_.sync();
    return n_ - top;
  }

 private:
  using Rows = OwnedRows<T, Chunks>;

  /// The rows up to a zero beside the diagonal, such as the last row has.
  struct Block {
    int end;
    R negligible;
  };

  /// What is negligible in a small block follows its own size, as long as squares do not underflow.
  BATCHLAS_DEVICE Block block_from(Bands bands, int row) const {
    R largest = 0;
    BATCHLAS_ROLLED
    for (R beside = 1; row < n_ && beside > 0; ++row) {
      const Band<R> band = bands[row];
      beside = abs(band.e);
      largest = max(largest, max(abs(band.d), beside));
    }
    const auto least = R(sizeof(R) == 4 ? 0x1p-51 : 0x1p-485);
    return {row, min(negligible_, max(4 * Constants<R>::epsilon * largest, least))};
  }

  BATCHLAS_DEVICE int next_split(Bands bands, int row, R negligible) const {
    while (row < n_ - 1 && abs(bands[row].e) > negligible) ++row;
    return row;
  }

  /// One step on rows `top` to `bottom`. Returns the first split that follows `top` afterwards.
  BATCHLAS_DEVICE int step(Bands from, Bands to, int top, int bottom, R negligible) const {
    QlStep<R> chase(wilkinson_shift(from[top].d, from[top].e, from[top + 1].d), from[bottom].d);
    typename Rows::Column right{};
    if constexpr (Vectors) right = rows_.load(z_, bottom);
    int split = bottom;
    Band<R> old = from[bottom - 1];
    BATCHLAS_ROLLED
    for (int i = bottom - 1; i >= top; --i) {
      const Band<R> next = from[i - 1];
      typename Rows::Column left{};
      if constexpr (Vectors) left = rows_.load(z_, i);
      const auto [d, e] = chase.advance({old.d, old.e});
      if (team_.lane() == 0) to[i + 1] = {d, e};
      if (abs(e) <= negligible) split = i + 1;
      if constexpr (Vectors) {
        BATCHLAS_UNROLL
        for (int r = 0; r < Rows::count; ++r) chase.rotation.apply(left[r], right[r]);
        rows_.store(right, z_, i + 1);
        right = left;
      }
      old = next;
    }
    if constexpr (Vectors) rows_.store(right, z_, top);
    const auto [d, e] = chase.finish();
    if (team_.lane() == 0) to[top] = {d, e};
    return split;
  }

  gpu::Lanes team_;
  Rows rows_;
  LocalMatrix<T> z_;
  int n_;
  R negligible_;
};

}  // namespace batchlas::device
