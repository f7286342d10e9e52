// LU factorisation of `Columns` with partial pivoting, in Crout's order: each step brings a panel of columns up to
// date, factorises it, and then finishes as many rows of U.
#include "simd/column_lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
class Crout {
 public:
  BATCHLAS_INLINE Crout(const Columns<P>& a, int32_t* pivots) : a_(a), pivots_(pivots) {}

  int factorise(Lookahead& ahead) {
    const int steps = min(a_.rows(), a_.cols());
    for (int first = 0; first < steps; first += panel_cols) {
      const int end = min(first + panel_cols, steps);
      if (first > 0) update_panel(first, end);
      factor_panel(first, end, ahead);
      exchange_rows(first, end);
      finish_rows(first, end);
    }
    // Whatever is not finite spreads down its column, and these columns have no pivot to show it.
    for (int j = steps; j < a_.cols() && steps > 0; ++j) {
      if (failure_ == 0 && !(size1(a_.get(steps - 1, j)) < infinity)) failure_ = steps;
    }
    return failure_;
  }

 private:
  using T = ScalarOf<P>;
  static constexpr int width = width_of<P>;
  static constexpr auto infinity = Constants<ElementOf<P>>::infinity;
  static constexpr int panel_runs = width >= 8 || is_complex_v<P> ? 1 : 2;
  static constexpr int panel_cols = panel_runs * width;
  static constexpr int wide_cols = (panel_runs == 1 ? 8 : 4) / parts<P>;

  [[gnu::noinline, gnu::flatten]] void update_panel(int first, int end) const {
    const Columns<P> a = a_;
    for_halving_blocks<tall_runs<P>>(first / width, a.runs(), [&]<int Runs>(Constant<Runs>, int run) {
      for_halving_blocks<tall_cols<P>>(first, end, [&]<int Cols>(Constant<Cols>, int j) {
        ColumnBlock<P, Runs, Cols> block(a, run, j);
        block.subtract_factors(first);
        block.store();
      });
    });
  }

  /// Factorises a panel, right-looking. The search for each pivot is fused with the update of the step before.
  [[gnu::noinline, gnu::flatten]] void factor_panel(int first, int end, Lookahead& ahead) {
    const Columns<P> a = a_;
    const int runs = a.runs();
    LargestEntry<P> largest(a(first / width, first), first);
    for (int run = first / width + 1; run < runs; ++run) largest.see(a(run, first));
    for (int k = first; k < end; ++k) {
      // The zero padding below the item can win the pivot search only if NaN has spread into it.
      const int row = pivots_[k] = min(largest.row(), a.rows() - 1);
      const T pivot = a.get(row, k);
      ahead.advance(1);
      for (int j = first; j < end; ++j) a.exchange(a.place(k, j), a.place(row, j));
      if (failure_ == 0 && !(size1(pivot) > 0 && size1(pivot) < infinity)) failure_ = k + 1;
      const Divisor<T> divisor(size1(pivot) == 0 ? make<T>(1) : pivot);
      const auto divided = [&](P x) { return x * RealOf<P>(divisor.scale) * in_every_lane<P>(divisor.inverse); };
      const int top = k / width;
      P* const l = &a(0, k);
      const MaskOf<P> below = a.below(top, k);
      const P head = choose(below, divided(l[top]), P{});
      l[top] = choose(below, head, l[top]);
      for (int run = top + 1; run < runs; ++run) l[run] = divided(l[run]);
      for (int j = k + 1; j < end; ++j) {
        const P u = in_every_lane<P>(a.get(k, j));
        P* const x = &a(0, j);
        x[top] = subtract_product(x[top], head, u);
        for (int run = top + 1; run < runs; ++run) x[run] = subtract_product(x[run], l[run], u);
        if (j > k + 1) continue;
        largest = LargestEntry<P>(x[j / width], j);
        for (int run = j / width + 1; run < runs; ++run) largest.see(x[run]);
      }
    }
  }

  /// Repeats the panel's exchanges in the other columns.
  [[gnu::noinline, gnu::flatten]] void exchange_rows(int first, int end) const {
    const Columns<P> a = a_;
    const int64_t step = a.column_step();
    const auto in_columns = [&](int begin, int stop) {
      for_halving_blocks<4>(first, end, [&]<int Count>(Constant<Count>, int k) {
        ElementOf<P>* others[Count];
        for (int i = 0; i < Count; ++i) others[i] = a.place(pivots_[k + i], 0);
        for (int64_t offset = begin * step; offset < stop * step; offset += step) {
          BATCHLAS_STRAIGHT
          for (int i = 0; i < Count; ++i) a.exchange(a.place(k + i, 0) + offset, others[i] + offset);
        }
      });
    };
    in_columns(0, first);
    in_columns(end, a.cols());
  }

  [[gnu::noinline, gnu::flatten]] void finish_rows(int first, int end) const {
    const Columns<P> a = a_;
    for_halving_blocks<panel_runs>(first / width, (end + width - 1) / width, [&]<int Runs>(Constant<Runs>, int run) {
      for_halving_blocks<wide_cols>(end, a.cols(), [&]<int Cols>(Constant<Cols>, int j) {
        ColumnBlock<P, Runs, Cols> block(a, run, j);
        block.subtract_factors(first);
        block.eliminate();
        block.store();
      });
    });
  }

  const Columns<P>& a_;
  int32_t* pivots_;
  int failure_ = 0;
};

}  // namespace

template <class P>
int factorise_lu(const Columns<P>& a, int32_t* pivots, Lookahead& ahead) {
  return Crout<P>(a, pivots).factorise(ahead);
}

#define BATCHLAS_LU(P) template int factorise_lu(const Columns<P>&, int32_t*, Lookahead&);
BATCHLAS_FOR_EACH_PACK(BATCHLAS_LU)

}  // namespace batchlas::simd::BATCHLAS_ISA
