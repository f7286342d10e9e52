// The implicit QL iteration on a tridiagonal matrix in each lane. Every lane works on its own first unsplit block with
// its own shift, so it takes the very steps that it would take alone. A sweep covers the rows of all these blocks, and
// is the identity in a lane outside that lane's block.
#pragma once

#include "batchlas/device/detail/rotation.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Each lane's first unsplit block. A lane that has none has `top` = `bottom` = n − 1.
template <class R>
struct UnsplitBlock {
  R top;
  R bottom;
  R shift;
  R last;  ///< The diagonal entry in row `bottom`.

  /// Also clears each entry of `e` that splits the matrix. None before row `first` is left.
  BATCHLAS_INLINE UnsplitBlock(const R* d, R* e, int first, int n) : top(n - 1), bottom(top), last(d[n - 1]) {
    R row = top;
    R end = top;
    R end_entry = last;
    R corner[3] = {R(0), R(1), R(0)};
    for (int i = n - 2; i >= first; --i) {
      row = row - R(1);
      const auto split = splits(d[i], e[i], d[i + 1]);
      e[i] = select(split, R(0), e[i]);
      end = select(split, row, end);
      end_entry = select(split, d[i], end_entry);
      top = select(split, top, row);
      bottom = select(split, bottom, end);
      last = select(split, last, end_entry);
      corner[0] = select(split, corner[0], d[i]);
      corner[1] = select(split, corner[1], e[i]);
      corner[2] = select(split, corner[2], d[i + 1]);
    }
    shift = wilkinson_shift(corner[0], corner[1], corner[2]);
  }
};

/// Rotates columns p and q.
template <class P, class S>
BATCHLAS_INLINE void rotate_columns(Tile<P> z, int rows, int p, int q, Rotation<S> rotation) {
  for (int i = 0; i < rows; ++i) {
    P x = z(i, p);
    P y = z(i, q);
    rotation.apply(x, y);
    z(i, p) = x;
    z(i, q) = y;
  }
}

/// One QL step in each lane. Every block lies in rows `first` to `last`.
template <class P, class R>
BATCHLAS_INLINE void ql_sweep(const UnsplitBlock<R>& block, int first, int last, R* d, R* e, Tile<P> z, int rows) {
  QlStep<R> step(block.shift, block.last);
  Rotation<R> pending{};
  R row(last);
  for (int i = last - 1; i >= first; --i) {
    row = row - R(1);
    const auto inside = (row >= block.top) & (row < block.bottom);
    const R before = step.p;
    const auto below = step.advance({d[i], e[i]});
    const auto top = step.finish();
    step.p = select(inside, step.p, before);
    step.rotation = {select(inside, step.rotation.c, R(1)), select(inside, step.rotation.s, R(0))};
    d[i + 1] = select(inside, below.d, d[i + 1]);
    e[i + 1] = select(inside, below.e, e[i + 1]);
    d[i] = select(row == block.top, top.d, d[i]);
    e[i] = select(row == block.top, top.e, e[i]);
    // The vectors take the previous rotation here, which hides the latency of this rotation's square root and division.
    if (i < last - 1) rotate_columns(z, rows, i + 1, i + 2, pending);
    pending = step.rotation;
  }
  rotate_columns(z, rows, first, first + 1, pending);
}

/// Turns `d` into the eigenvalues of a scaled tridiagonal matrix, in no order, and multiplies the first `rows` rows of
/// `z` by its eigenvectors. The signs of zeros in `z` depend on the other lanes. Returns, for each lane, the entries of
/// `e` that are left: 0 unless it did not converge.
template <class P, class R>
BATCHLAS_INLINE R ql_iteration(R* d, R* e, int n, Tile<P> z, int rows) {
  const int sweep_limit = 30 * n;
  int first = 0;
  for (int sweep = 0;; ++sweep) {
    const UnsplitBlock<R> block(d, e, first, n);
    const auto working = block.top < block.bottom;
    if (!any(working)) return R(0);
    if (sweep == sweep_limit) break;
    while (!any(block.top == R(first))) ++first;
    int last = n - 1;
    while (!any(working & (block.bottom == R(last)))) --last;
    ql_sweep(block, first, last, d, e, z, rows);
  }
  R left{};
  for (int i = 0; i < n - 1; ++i) left = left + select(e[i] != R(0), R(1), R(0));
  return left;
}

}  // namespace batchlas::simd::BATCHLAS_ISA
