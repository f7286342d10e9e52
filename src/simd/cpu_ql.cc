// The implicit QL iteration on a tridiagonal matrix in each lane. Every lane works on its own first unsplit block with
// its own shift, so it takes the very steps that it would take alone. A sweep covers the rows of all these blocks, and
// is the identity in a lane outside that lane's block.
#include "simd/sweeps.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Each lane's first unsplit block. A lane that has none has `top` = `bottom` = n − 1.
template <class R>
struct UnsplitBlock {
  R top;
  R bottom;
  R shift;
  R last;   ///< The diagonal entry in row `bottom`.
  R joint;  ///< The entry beside the diagonal in row `top`.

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
    joint = corner[1];
    shift = wilkinson_shift(corner[0], corner[1], corner[2]);
  }

  BATCHLAS_INLINE auto joins(R row) const { return (row >= top) & (row < bottom); }
};

/// One QL step in each lane. Every block lies in rows `first` to `last`.
template <class R>
BATCHLAS_INLINE void ql_sweep(const UnsplitBlock<R>& block, int first, int last, R* d, R* e, Rotation<R>* rotations) {
  QlStep<R> step(block.shift, block.last);
  R row(last);
  for (int i = last - 1; i >= first; --i) {
    row = row - R(1);
    const auto inside = block.joins(row);
    const R before = step.p;
    const auto below = step.advance({d[i], e[i]});
    const auto top = step.finish();
    step.p = select(inside, step.p, before);
    step.rotation = {select(inside, step.rotation.c, R(1)), select(inside, step.rotation.s, R(0))};
    d[i + 1] = select(inside, below.d, d[i + 1]);
    e[i + 1] = select(inside, below.e, e[i + 1]);
    d[i] = select(row == block.top, top.d, d[i]);
    e[i] = select(row == block.top, top.e, e[i]);
    *rotations++ = {step.rotation.c, -step.rotation.s};
  }
}

}  // namespace

template <class P>
[[gnu::flatten]] Twin<P> ql_iteration(Twin<P>* d, Twin<P>* e, int n, RotatedVectors<P>& vectors) {
  using R = Twin<P>;
  Attempts<R> attempts;
  for (int first = 0, sweep = 0;; ++sweep) {
    UnsplitBlock<R> block(d, e, first, n);
    const auto working = block.top < block.bottom;
    if (!any(working) || sweep == 30 * n) break;
    while (!any(block.top == R(first))) ++first;
    int last = n - 1;
    while (!any(working & (block.bottom == R(last)))) --last;
    // Wilkinson's shift is exact for two rows.
    const auto wanted = attempts.next(block.top) & (block.top + R(1) < block.bottom);
    const int steps = vectors.wanted() && any(wanted) ? BetterShift<R>::steps : 0;
    _Pragma("GCC unroll 1") for (int step = 0; step < steps; ++step) {
      BetterShift<R> better(block.shift, block.last);
      R row(last);
      for (int i = last - 1; i >= first; --i) better.see(block.joins(row = row - R(1)), d[i], e[i]);
      block.shift = better.shift(wanted, block.joint);
    }
    ql_sweep(block, first, last, d, e, vectors.add_sweep(last, first));
  }
  vectors.finish();
  R left{};
  for (int i = 0; i < n - 1; ++i) left = left + select(e[i] != R(0), R(1), R(0));
  return left;
}

template Twin<Pack<float>> ql_iteration(Twin<Pack<float>>*, Twin<Pack<float>>*, int, RotatedVectors<Pack<float>>&);
template Twin<Pack<double>> ql_iteration(Twin<Pack<double>>*, Twin<Pack<double>>*, int, RotatedVectors<Pack<double>>&);

}  // namespace batchlas::simd::BATCHLAS_ISA
