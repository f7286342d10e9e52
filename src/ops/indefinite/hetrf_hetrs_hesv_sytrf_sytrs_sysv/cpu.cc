// An item in each SIMD lane. All lanes finish one column at each step. A lane with a pair finds both of its columns of
// multipliers at the first of its two steps, and subtracts one at each.
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_item.hh"
#include "passes/cpu_pivoting.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using namespace ops::ldl;

template <class P>
class Factors {
 public:
  using R = RealOf<P>;
  using Lanes = MaskOf<P>;

  Factors(const ops::Ldl& call, Group group, P* scratch)
      : call_(call), group_(group), n_(static_cast<int>(call.order())), a_(Tile<P>::column_major(scratch, n_)) {
    transfer<Direction::Load>(call.a);
    for (int k = 0; k < n_; ++k) a_(k, k) = on_diagonal(a_(k, k), call.hermitian);
    seconds_[0] = Lanes{};
  }

  /// Writes every result of a factorisation, and returns the lanes that failed.
  Lanes factorise() {
    Tally<R> tally;
    P pending[max_order];
    for (int i = 0; i < n_; ++i) pending[i] = P{};
    R second_partner{};
    for (int k = 0; k < n_; ++k) {
      const PivotWalk<R, R> walk = search(k);
      partners_[k] = select(seconds_[k], second_partner, walk.first);
      second_partner = select(walk.pair(), walk.second, R(k + 1));
      seconds_[k + 1] = walk.pair();
      exchange_symmetric(a_, n_, k, k, walk.first, call_.hermitian);
      if (any(walk.pair())) exchange_symmetric(a_, n_, k, k + 1, second_partner, call_.hermitian);
      const PivotInverse<P> inverse = block(k, a_(min(k + 1, n_ - 1), k), R(0));
      tally.see(!seconds_[k], R(k), walk.pair(), inverse);
      a_(k, k) = on_diagonal(a_(k, k), call_.hermitian);
      if (k + 1 < n_) eliminate(k, inverse, pending);
      group_.ahead.advance(n_);
    }
    if (call_.factors.given()) transfer<Direction::Store>(call_.factors);
    if (call_.pivots != nullptr) store_indices(call_.pivots, group_, n_, [&](int row) { return pivot(row); });
    report(call_.info, group_, tally.info(R(n_), call_.upper));
    report(call_.positive, group_, tally.positive);
    report(call_.negative, group_, tally.negative);
    return tally.failure != R(0);
  }

  /// Reads the pivots of a solve, and returns the lanes whose factorisation failed.
  Lanes decode() {
    Step steps[width_of<P>][max_order];
    R codes{};
    for (int lane = 0; lane < width_of<P>; ++lane) {
      const auto item = Item<ScalarOf<P>>::of(call_, group_.first + min(lane, group_.count - 1));
      codes.lanes[lane] = item.decode(steps[lane], [&](int k) { return item.pivot(k); });
    }
    for (int k = 0; k < n_; ++k) {
      R firsts{};
      for (int lane = 0; lane < width_of<P>; ++lane) {
        partners_[k].lanes[lane] = steps[lane][k].partner();
        firsts.lanes[lane] = steps[lane][k].is(Step::First);
      }
      seconds_[k + 1] = firsts != R(0);
    }
    voided_ = codes == R(bad_pivots);
    return (codes != R(0)) & !voided_;
  }

  /// Returns the lanes whose solution overflows. It spoils the factors.
  Lanes solve(const Sides& sides, Lanes failed, P* scratch) {
    P beside[max_order];
    for (int k = 0; k < n_; ++k) beside[k] = a_(min(k + 1, n_ - 1), k);
    make_triangular();
    OverflowCheck<R> watch;
    sides.solve<any_order>(group_, failed, scratch, [&](Tile<P> b, int cols) {
      survey(watch.sides, b, n_, cols);
      if (call_.upper) b = b.upside_down(n_);
      for (int k = 0; k + 1 < n_; ++k) exchange_named_rows(b, cols, k, partners_[k]);
      solve_lower<any_order>(a_, UnitDiagonal{}, b, n_, cols);
      for (int k = 0; k < n_; ++k) divide(k, beside[k], b, cols);
      if (call_.hermitian) conjugate(b, n_, cols);
      solve_upper<any_order>(a_.transposed(), UnitDiagonal{}, b, n_, cols);
      if (call_.hermitian) conjugate(b, n_, cols);
      for (int k = n_ - 2; k >= 0; --k) exchange_named_rows(b, cols, k, partners_[k]);
      survey(watch.solution, b, n_, cols);
    });
    return watch.overflowed() & !failed;
  }

 private:
  template <Direction Way>
  void transfer(const AnyMatrix& matrix) const {
    move_strided<Way>(matrix, group_, call_.upper ? a_.reversed(n_) : a_, call_.upper ? Part::Upper : Part::Lower);
  }

  R diagonal_size(int k) const { return size1(on_diagonal(a_(k, k), call_.hermitian)); }

  PivotWalk<R, R> search(int k) const {
    const Tile<P> a = a_;
    const int n = n_;
    Largest<R> largest;
    R row(k);
    for (int i = k + 1; i < n; ++i) largest.see(size1(a(i, k)), row = row + R(1));
    PivotWalk<R, R> walk(R(k), diagonal_size(k), select(seconds_[k], R(0), largest.size), largest.index);
    while (any(walk.searching)) {
      R sizes[max_order];
      R diagonal{};
      for (int i = k; i < n; ++i) sizes[i] = R{};
      for_each_named(select(walk.searching, walk.second, R(k)), k, [&](int col, Lanes lanes) {
        for (int i = k; i < col; ++i) sizes[i] = select(lanes, size1(a(col, i)), sizes[i]);
        diagonal = select(lanes, diagonal_size(col), diagonal);
        for (int i = col + 1; i < n; ++i) sizes[i] = select(lanes, size1(a(i, col)), sizes[i]);
      });
      largest = {};
      row = R(k - 1);
      for (int i = k; i < n; ++i) largest.see(sizes[i], row = row + R(1));
      walk.see(call_.bounded, diagonal, largest.size, largest.index);
    }
    return walk;
  }

  PivotInverse<P> block(int k, P beside, R otherwise) const {
    const int last = min(k + 1, n_ - 1);
    return {seconds_[k + 1], a_(k, k), beside, a_(last, last), call_.hermitian, otherwise};
  }

  void eliminate(int k, const PivotInverse<P>& inverse, P* pending) const {
    const Tile<P> a = a_;
    const int n = n_;
    const Lanes pair = seconds_[k + 1];
    const P beside = a(k + 1, k);
    a(k + 1, k) = choose(pair, P{}, beside);
    P weights[max_order];
    for (int i = k + 1; i < n; ++i) {
      P x = a(i, k);
      P y = a(i, k + 1);
      weights[i] = conj_if(call_.hermitian, x);
      inverse.divide_row(x, y);
      a(i, k) = choose(seconds_[k], pending[i], x);
      pending[i] = y;
    }
    for_blocks<2>(k + 1, n, [&]<int Cols>(Constant<Cols>, int j) {
      const P first = weights[j];
      const P last = weights[j + Cols - 1];
      if constexpr (Cols > 1) a(j, j) = subtract_product(a(j, j), a(j, k), first);
      for (int i = j + Cols - 1; i < n; ++i) {
        const P multiplier = a(i, k);
        a(i, j) = subtract_product(a(i, j), multiplier, first);
        if constexpr (Cols > 1) a(i, j + 1) = subtract_product(a(i, j + 1), multiplier, last);
      }
    });
    a(k + 1, k) = choose(pair, beside, a(k + 1, k));
  }

  /// LAPACK's pivot for one of the user's rows.
  R pivot(int row) const {
    const int k = call_.upper ? n_ - 1 - row : row;
    const R partner =
        call_.bounded || k + 1 == n_ ? partners_[k] : select(seconds_[k + 1], partners_[k + 1], partners_[k]);
    const R number = call_.upper ? R(n_) - partner : partner + R(1);
    return select(seconds_[k] | seconds_[k + 1], -number, number);
  }

  /// Leaves the L of Pᵀ A P = L D Lᴴ below the diagonal.
  void make_triangular() const {
    for (int k = 1; k < n_; ++k) {
      a_(k, k - 1) = choose(seconds_[k], P{}, a_(k, k - 1));
      if (k + 1 == n_) break;
      exchange_named_rows(a_, k - 1, k, partners_[k]);
      exchange_named_rows(a_.from(0, k - 1), 1, k, select(seconds_[k], R(k), partners_[k]));
    }
  }

  /// Divides by the blocks that start at row k.
  void divide(int k, P beside, Tile<P> b, int cols) const {
    const PivotInverse<P> inverse = block(k, beside, R(Constants<R>::nan));
    const int last = min(k + 1, n_ - 1);
    for (int j = 0; j < cols; ++j) {
      P x = b(k, j);
      P y = b(last, j);
      inverse.divide_column(x, y);
      b(last, j) = choose(seconds_[k + 1], y, b(last, j));
      b(k, j) = choose(voided_, not_a_number<P>(), choose(seconds_[k], b(k, j), x));
    }
  }

  const ops::Ldl& call_;
  Group group_;
  int n_;
  Tile<P> a_;
  Lanes voided_{};
  R partners_[max_order];
  Lanes seconds_[max_order + 1];  ///< The lanes in which a row is the second of a pair.
};

template <class P>
void by_lanes(const ops::Ldl& call) {
  const int n = static_cast<int>(call.order());
  const Sides sides{call.b, call.x, call.in_place};
  const int64_t cycles = n * (200 + n * (30 + n / 4 + call.x.cols));
  const int64_t packs = Tile<P>::size(n, n);
  const Lookahead ahead = Lookahead(width_of<P>, (call.factorises ? 3 : 1) * n * n / 2).add(call.a).add(call.b);
  for_each_group<P>(call.a.batch, cycles, packs + sides.scratch_size<P>(), ahead, [&](Group group, P* scratch) {
    Factors<P> factors(call, group, scratch);
    const MaskOf<P> failed = call.factorises ? factors.factorise() : factors.decode();
    if (!call.x.empty()) report_overflow(call.info, group, factors.solve(sides, failed, scratch + packs));
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::ldl_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Ldl& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_lanes<P>(call); });
}
