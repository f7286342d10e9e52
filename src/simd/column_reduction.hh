// What the reductions of one item to tridiagonal and bidiagonal form share. Each step is a single pass over the
// trailing columns, which makes the last step's update and this step's products.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "simd/columns.hh"
#include "simd/sums.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// A pass is cut into shares, which spare threads may take. Each has a vector of partial sums.
inline constexpr int most_shares = 16;

/// The columns that a pass takes together.
template <class P>
inline constexpr int columns_together = (vector_registers == 32 && width_of<P> >= 4 ? 4 : 2) / parts<P>;

/// Columns of zeros, which take `packs_for` of the scratch.
template <class P>
BATCHLAS_INLINE Columns<P> zero_columns(int rows, int cols, P* scratch) {
  ScalarOf<P> zero{};
  return {AnyMatrix{&zero, DType::None, rows, cols, 1, 0, 0, 0}, Part::Whole, scratch};
}

template <class P>
BATCHLAS_INLINE int64_t packs_for(int64_t rows, int64_t cols) {
  return ((rows + width_of<P> - 1) / width_of<P> | 1) * cols;
}

/// Turns a column of `x`, from `row` down, into the vector of the reflector that clears it below that row. The lanes
/// before the row become zero.
template <class P>
BATCHLAS_INLINE Reflector<ScalarOf<P>> make_reflector(const Columns<P>& x, int row, int col) {
  const int top = row / x.width;
  const MaskOf<P> below = x.below(top, row);
  RealOf<P> tail[] = {norm(choose(below, x(top, col), P{}))};
  sum_runs(top + 1, x.runs(), tail, [&](int run, RealOf<P>* sum) { *sum = *sum + norm(x(run, col)); });
  const Reflector<ScalarOf<P>> reflector(x.get(row, col), sum_of_lanes(tail[0]));
  const P scale = in_every_lane<P>(reflector.scale);
  x(top, col) = choose(below, x(top, col) * scale, choose(x.below(top, row - 1), make<P>(RealOf<P>(1)), P{}));
  for (int run = top + 1; run < x.runs(); ++run) x(run, col) = x(run, col) * scale;
  return reflector;
}

/// Calls `pass(share, shares, sums)`, which adds to a column of zeros, for `packs` of a matrix in all. It leaves the
/// total in column `first` of `x`, from run `top` on. The shares depend on the size alone, and so the bits do too.
template <class P>
BATCHLAS_INLINE void sum_in_shares(const Columns<P>& x, int first, int top, int64_t packs, const auto& pass) {
  constexpr int64_t least_packs = (128 << 10) / sizeof(P);
  int shares = 1;
  while (shares < most_shares && packs >= 2 * shares * least_packs) shares *= 2;
  const auto take = [&](int64_t begin, int64_t end, void* /*scratch*/) __attribute__((noinline, flatten)) {
    for (auto share = static_cast<int>(begin); share < end; ++share) {
      for (int run = top; run < x.runs(); ++run) x(run, first + share) = P{};
      pass(share, shares, &x(0, first + share));
    }
  };
  if (shares == 1) return take(0, 1, nullptr);
  for_each_range({shares, 3 * packs * parts<P> * parts<P> / shares, 0}, take);
  for (int share = 1; share < shares; ++share) {
    for (int run = top; run < x.runs(); ++run) x(run, first) = x(run, first) + x(run, first + share);
  }
}

/// Runs `Reduction(item, scratch).run(call, index, ahead)` on each item of `call.a` that is not empty. It reports each
/// column to `ahead`.
template <class Reduction, class P>
void reduce_each(const auto& call, P /*type*/, int64_t packs) {
  const AnyMatrix& a = call.a;
  const int64_t cycles = a.cols * (300 + a.rows * a.cols / 2 / width_of<P>)*parts<P> * parts<P>;
  for_each_range({a.batch, cycles, packs * sizeof(P)}, [&](int64_t begin, int64_t end, void* scratch) {
    Lookahead ahead(1, a.cols);
    if (thread_count() == 1 && !a.ragged()) ahead.add(a);
    for (int64_t item = begin; item < end; ++item) {
      ahead.start(item);
      if (!a.active(item).empty()) Reduction(a.active(item), static_cast<P*>(scratch)).run(call, item, ahead);
    }
  });
}

}  // namespace batchlas::simd::BATCHLAS_ISA
