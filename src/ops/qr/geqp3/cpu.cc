// An item in each SIMD lane, or one at a time with vectors down its columns. Each column is scaled by a power of two.
#include "ops/qr/geqp3/kernel_panel.hh"
#include "passes/cpu_pivoting.hh"
#include "simd/column_householder.hh"
#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::pivoted_qr::ColumnNorm;

/// The tile has two further rows, for each column's unit and origin. The pass that reflects a column also sums its
/// squares, which costs no more than to downdate the sum.
template <class P>
class LaneFactors {
 public:
  using R = RealOf<P>;

  LaneFactors(const ops::Geqp3& call, Group group, P* scratch)
      : m_(static_cast<int>(call.a.rows)),
        n_(static_cast<int>(call.a.cols)),
        a_(Tile<P>::column_major(scratch, m_ + 2)) {
    const Tile<P> taus = a_.from(0, n_);
    move_strided<Direction::Load>(call.a, group, a_, Part::Whole);
    for (int j = 0; j < n_; ++j) normalise(j, call.first_col);
    for (int k = 0; k < min(m_, n_); ++k) {
      exchange_named_rows(a_.transposed(), m_ + 2, k, max(pivot_.index, R(k)));
      pivot_ = {};
      taus(k, 0) = step(k);
      group.ahead.advance(m_);
    }
    move_strided<Direction::Store>(call.out, group, a_, Part::Whole);
    move_strided<Direction::Store>(call.tau, group, taus, Part::Whole);
    store_indices(call.permutation, group, n_, [&](int j) { return real(a_(m_ + 1, j)); });
  }

 private:
  R unit(int j) const { return real(a_(m_, j)); }
  /// The factor keeps a norm near the top of the range from overflowing.
  void propose(int j, R square) { pivot_.see(sqrt(square) * R(0x1p-6) * unit(j), R(j)); }

  void normalise(int j, int first_col) {
    Magnitude<R> size;
    for (int i = 0; i < m_; ++i) size.see(a_(i, j));
    const UnitScale<R> scale(size.largest);
    const R factor = scale.factor + size.zero_or_nan;
    R square{};
    for (int i = 0; i < m_; ++i) square = square + norm(a_(i, j) = a_(i, j) * factor);
    a_(m_, j) = make<P>(scale.inverse);
    a_(m_ + 1, j) = make<P>(R(j + first_col));
    propose(j, square);
  }

  P step(int k) {
    const Tile<P> a = a_;
    const int m = m_;
    R tail{};
    for (int i = k + 1; i < m; ++i) tail = tail + norm(a(i, k));
    const Reflector<P> reflector(a(k, k), tail);
    a(k, k) = make<P>(reflector.beta * unit(k));
    for (int i = k + 1; i < m; ++i) a(i, k) = a(i, k) * reflector.scale;
    for_halving_blocks<4 / parts<P>>(k + 1, n_, [&]<int Cols>(Constant<Cols>, int j) {
      Block<P, 1, Cols> weights(a.from(k, j));
      weights.template subtract<false>([&](int, int i) { return -conj(a(k + 1 + i, k)); }, a.from(k + 1, j), m - k - 1);
      R squares[Cols] = {};
      weights.for_each([&](int, int c) {
        weights.at[0][c] = conj(reflector.tau) * weights.at[0][c];
        a(k, j + c) = (a(k, j + c) - weights.at[0][c]) * unit(j + c);
      });
      for (int i = k + 1; i < m; ++i) {
        const P v = a(i, k);
        weights.for_each([&](int, int c) {
          squares[c] = squares[c] + norm(a(i, j + c) = subtract_product(a(i, j + c), v, weights.at[0][c]));
        });
      }
      weights.for_each([&](int, int c) { propose(j + c, squares[c]); });
    });
    return reflector.tau;
  }

  int m_;
  int n_;
  Tile<P> a_;
  Largest<R> pivot_;
};

template <class P>
void by_lanes(const ops::Geqp3& call) {
  const int m = static_cast<int>(call.a.rows);
  const int n = static_cast<int>(call.a.cols);
  const Lookahead ahead = Lookahead(width_of<P>, 3 * m * n).add(call.a).add(call.out);
  for_each_group<P>(call.a.batch, 100 + min(m, n) * (150 + m * n) + 12 * m * n, Tile<P>::size(m + 2, n + 1), ahead,
                    [&](Group group, P* scratch) { LaneFactors<P>(call, group, scratch); });
}

/// Of the entries after row `above`.
template <class P>
ElementOf<P> sum_of_squares(const Columns<P>& a, int above, int col) {
  RealOf<P> sum[1] = {};
  sum_runs((above + 1) / a.width, a.runs(), sum,
           [&](int run, RealOf<P>* total) { *total = *total + norm(choose(a.below(run, above), a(run, col), P{})); });
  return sum_of_lanes(sum[0]);
}

template <class P>
void factor_columns(const ops::Geqp3& call, int64_t item, const Columns<P>& a, Lookahead& ahead) {
  ColumnNorm<ElementOf<P>> norms[ops::most_pivoted_columns];
  int32_t* const origins = call.permutation + item * call.a.cols;
  for (int j = 0; j < a.cols(); ++j) {
    norms[j].unit = normalise_column(a, j);
    norms[j].set(sum_of_squares(a, -1, j));
    origins[j] = j + call.first_col;
  }
  SerialGroup group(nullptr);
  for (int k = 0; k < min(a.rows(), a.cols()); ++k) {
    const int p = passes::first_largest(group, k, a.cols(), [&](int j) { return norms[j].key(); });
    for (int run = 0; run < a.runs(); ++run) passes::exchange(a(run, k), a(run, p));
    passes::exchange(norms[k], norms[p]);
    passes::exchange(origins[k], origins[p]);
    gpu::store(gpu::address<ScalarOf<P>>(call.tau, {k, 0, item}), householder_step(a, k));
    for (int j = k + 1; j < a.cols(); ++j) {
      norms[j].subtract(norm(a.get(k, j)));
      if (norms[j].is_stale()) norms[j].set(sum_of_squares(a, k, j));
    }
    ahead.advance(1);
  }
  for (int j = 0; j < a.cols(); ++j) scale_triangle(a, j, norms[j].unit);
  a.store(call.out.active(item));
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::geqp3_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqp3& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_lanes<P>(call); });
}

template <>
void batchlas::ops::geqp3_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqp3& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) {
    Columns<P>::for_each(
        call.a, call.out, Part::Whole, call.tau.rows,
        [&](int64_t item, const Columns<P>& a, Lookahead& ahead) { factor_columns(call, item, a, ahead); });
  });
}

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(
    const ops::pivoted_qr::PanelSteps&);
