// Left-looking Cholesky factorisation of the lower triangle of `Columns`, in panels of a few columns.
#include "simd/column_blocks.hh"
#include "simd/column_cholesky.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Factorises the panel of `Cols` columns from j on, which has had its updates. Returns `info`. The entries above the
/// diagonal are in lanes of their own, and affect no result.
template <int Cols, class P>
BATCHLAS_INLINE int cholesky_panel(const Columns<P>& a, int j) {
  using R = ElementOf<P>;
  ScalarOf<P> l[Cols][Cols];
  R inverses[Cols];
  BATCHLAS_STRAIGHT
  for (int c = 0; c < Cols; ++c) {
    BATCHLAS_STRAIGHT
    for (int i = c; i < Cols; ++i) {
      l[i][c] = a.get(j + i, j + c);
      BATCHLAS_STRAIGHT
      for (int k = 0; k < c; ++k) l[i][c] = subtract_product(l[i][c], l[i][k], conj(l[c][k]));
    }
    const R pivot = real(l[c][c]);
    if (!(pivot > 0 && pivot < Constants<R>::infinity)) return j + c + 1;
    const auto root = static_cast<R>(__builtin_sqrt(pivot));
    inverses[c] = 1 / root;
    l[c][c] = make<ScalarOf<P>>(root);
    BATCHLAS_STRAIGHT
    for (int i = c + 1; i < Cols; ++i) l[i][c] = l[i][c] * inverses[c];
  }
  for (int run = j / a.width; run < a.runs(); ++run) {
    Block<P, 1, Cols> row(a.from(run, j));
    row.for_each([&](int, int c) {
      BATCHLAS_STRAIGHT
      for (int k = 0; k < c; ++k)
        row.at[0][c] = subtract_product(row.at[0][c], row.at[0][k], in_every_lane<P>(conj(l[c][k])));
      row.at[0][c] = row.at[0][c] * RealOf<P>(inverses[c]);
    });
    // By blends, as a vector cannot be read until a store of one of its entries has reached the cache.
    if (run == j / a.width) {
      row.for_each(
          [&](int, int c) { row.at[0][c] = choose(a.below(run, j + c), row.at[0][c], in_every_lane<P>(l[c][c])); });
    }
    row.store(a.from(run, j));
  }
  return 0;
}

}  // namespace

template <class P>
[[gnu::flatten]] int cholesky(const Columns<P>& columns, Lookahead& ahead) {
  const Columns<P> a = columns;
  int failure = 0;
  for_halving_blocks<tall_cols<P>>(0, a.cols(), [&]<int Cols>(Constant<Cols>, int j) {
    if (failure != 0) return;
    // The columns are reported one by one, as a burst of prefetches would stall.
    int unreported = Cols;
    for_halving_blocks<tall_runs<P>>(j / a.width, a.runs(), [&]<int Runs>(Constant<Runs>, int run) {
      if (unreported > 1) {
        ahead.advance(1);
        --unreported;
      }
      ColumnBlock<P, Runs, Cols> block(a, run, j);
      block.subtract_square(j);
      block.store();
    });
    ahead.advance(unreported);
    failure = cholesky_panel<Cols>(a, j);
  });
  return failure;
}

#define BATCHLAS_CHOLESKY(P) template int cholesky(const Columns<P>&, Lookahead&);
BATCHLAS_FOR_EACH_PACK(BATCHLAS_CHOLESKY)

}  // namespace batchlas::simd::BATCHLAS_ISA
