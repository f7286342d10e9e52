#include <numbers>
#include <utility>

#include "batchlas/verify_banded.hh"
#include "runtime/text.hh"
#include "verify/judge.hh"

namespace batchlas::verify {
namespace {

/// One square item in the wider type, of which only a band is stored.
template <class W>
class Banded {
 public:
  /// It has `entry(i, j)` in the band.
  Banded(int64_t n, int64_t below, int64_t above, const auto& entry)
      : n_(n), below_(std::min(below, n)), above_(std::min(above, n)), entries_(below_ + above_ + 1, n) {
    each([&](int64_t i, int64_t j) { at(i, j) = entry(i, j); });
  }

  int64_t order() const { return n_; }
  int64_t below() const { return below_; }
  int64_t above() const { return above_; }
  W& at(int64_t i, int64_t j) { return entries_(above_ + i - j, j); }
  W operator()(int64_t i, int64_t j) const {
    return i - j > below_ || j - i > above_ ? W{} : entries_(above_ + i - j, j);
  }
  auto norm() const { return entries_.norm(); }

  void each(const auto& visit) const {
    for (int64_t j = 0; j < n_; ++j) {
      for (int64_t i = std::max<int64_t>(j - above_, 0); i < std::min(j + below_ + 1, n_); ++i) visit(i, j);
    }
  }

  Banded op(Transpose trans) const {
    if (trans == Transpose::NoTrans) return *this;
    return {n_, above_, below_, [&](int64_t i, int64_t j) {
              return trans == Transpose::ConjTrans ? conjugate((*this)(j, i)) : (*this)(j, i);
            }};
  }

  double ratio(const Judge& judge, DType type, long double error, long double size) const {
    return judge.ratio(error, size, static_cast<double>(std::min(below_ + above_ + 1, n_)), Tolerance::roundoff(type));
  }

 private:
  int64_t n_;
  int64_t below_;
  int64_t above_;
  Dense<W> entries_;
};

template <class W>
Banded<W> general(const AnyMatrix& ab, int64_t item, int64_t below, int64_t above) {
  return {ab.cols, below, above,
          [&](int64_t i, int64_t j) { return widen<W>(load(ab, ab.rows - 1 - below + i - j, j, item)); }};
}

/// The lower triangle, or the adjoint of the upper one.
template <class W>
Banded<W> lower(const AnyMatrix& ab, int64_t item, Uplo uplo) {
  if (uplo == Uplo::Lower) return general<W>(ab, item, ab.rows - 1, 0);
  return general<W>(ab, item, 0, ab.rows - 1).op(Transpose::ConjTrans);
}

template <class W>
Banded<W> mirrored(const Banded<W>& half) {
  return {half.order(), half.below(), half.below(), [&](int64_t i, int64_t j) {
            return i == j ? W(std::real(half(i, i))) : (i > j ? half(i, j) : conjugate(half(j, i)));
          }};
}

template <class W>
Banded<W> times_adjoint(const Banded<W>& l) {
  return mirrored(Banded<W>(l.order(), l.below(), 0, [&](int64_t i, int64_t j) {
    W sum = 0;
    for (int64_t k = std::max<int64_t>(i - l.below(), 0); k <= j; ++k) sum += times(l(i, k), conjugate(l(j, k)));
    return sum;
  }));
}

bool are_in_range(const int32_t* pivots, int64_t n, int64_t below) {
  for (int64_t k = 0; k < n; ++k) {
    if (pivots[k] <= k || pivots[k] > std::min(k + below + 1, n)) return false;
  }
  return true;
}

/// Undoes the steps of the elimination from `last` back to `first` on a vector, whose entries are `x(i)`.
template <class W>
void undo_steps(const Banded<W>& factors, const int32_t* pivots, int64_t first, int64_t last, const auto& x) {
  for (int64_t k = last; k >= first; --k) {
    for (int64_t i = k + 1; i < std::min(k + factors.below() + 1, factors.order()); ++i)
      x(i) += times(factors(i, k), x(k));
    std::swap(x(k), x(pivots[k] - 1));
  }
}

/// P L U. A column of U is zero above its band, so the earlier steps only exchange rows there. In the factors of a band
/// matrix, they can move nothing but rounding errors further up.
template <class W>
Banded<W> restored(const Banded<W>& factors, const int32_t* pivots) {
  Banded<W> a(factors.order(), factors.below(), factors.above() + factors.below(),
              [&](int64_t i, int64_t j) { return i <= j ? factors(i, j) : W{}; });
  for (int64_t j = 0; j < a.order(); ++j)
    undo_steps(factors, pivots, std::max<int64_t>(j - a.above(), 0), j, [&](int64_t i) -> W& { return a.at(i, j); });
  return a;
}

/// Multiplies by P L U or by its transpose, in place.
template <class W>
void multiply_by_factors(const Banded<W>& factors, const int32_t* pivots, bool transposed, W* x) {
  const int64_t n = factors.order();
  for (int64_t k = 0; transposed && k < n; ++k) {
    std::swap(x[k], x[pivots[k] - 1]);
    for (int64_t i = k + 1; i < std::min(k + factors.below() + 1, n); ++i) x[k] += times(factors(i, k), x[i]);
  }
  std::vector<W> product(n);
  factors.each([&](int64_t i, int64_t j) {
    if (i <= j) product[transposed ? j : i] += times(factors(i, j), x[transposed ? i : j]);
  });
  std::ranges::copy(product, x);
  if (!transposed) undo_steps(factors, pivots, 0, n - 1, [&](int64_t i) -> W& { return x[i]; });
}

/// `subtract(x, r)` subtracts A x from r. The matrix `a` gives the norm and the number of diagonals.
template <class W>
double worst_column(const Judge& judge, const Banded<W>& a, const AnyMatrix& b, const AnyMatrix& x, int64_t item,
                    const auto& subtract) {
  const Dense<W> solution(x, item);
  const long double norm = a.norm();
  Dense<W> residual(b, item);
  double most = 0;
  for (int64_t col = 0; col < b.cols && b.rows > 0; ++col) {
    subtract(&solution(0, col), &residual(0, col));
    most = std::max(most, a.ratio(judge, b.dtype, residual.column_norm(col), norm * solution.column_norm(col)));
  }
  return most;
}

template <class W>
double worst_column(const Judge& judge, const Banded<W>& a, const AnyMatrix& b, const AnyMatrix& x, int64_t item) {
  return worst_column(judge, a, b, x, item, [&](const W* solution, W* residual) {
    a.each([&](int64_t i, int64_t j) { residual[i] -= times(a(i, j), solution[j]); });
  });
}

template <class W>
double distance(const Judge& judge, DType type, const Banded<W>& a, const Banded<W>& product) {
  const Banded<W> error(a.order(), product.below(), product.above(),
                        [&](int64_t i, int64_t j) { return a(i, j) - product(i, j); });
  return a.ratio(judge, type, error.norm(), a.norm());
}

Judge band_judge(const char* check, const BandMatrix& a) {
  if (a.kl < 0 || a.ku < 0 || a.ab.rows - a.kl <= a.ku)
    runtime::reject("verify::{}: ab has {} rows, which do not hold kl {} and ku {}", check, a.ab.rows, a.kl, a.ku);
  return {check, "ab", a.ab};
}

Judge system_judge(const char* check, const BandMatrix& a, const AnyMatrix& b, const AnyMatrix& x) {
  const Judge judge = band_judge(check, a);
  judge.require("B", b, a.ab.cols, b.cols);
  judge.require("X", x, a.ab.cols, b.cols);
  return judge;
}

void require_factors(const Judge& judge, const BandMatrix& factors, int64_t n, Span<const int32_t> pivots) {
  judge.require("the factors", factors.ab, 2 * factors.kl + factors.ku + 1, n);
  const int64_t items = n == 0 ? factors.ab.batch : std::min<int64_t>(std::ssize(pivots) / n, factors.ab.batch);
  judge.require("pivots", AnyMatrix::packed(const_cast<int32_t*>(pivots.data()), DType::I32, n, 1, items), n, 1,
                DType::I32);
}

}  // namespace

Ratios band_lu(const BandMatrix& a, const AnyMatrix& factors, Span<const int32_t> pivots) {
  const Judge judge = band_judge("band_lu", a);
  require_factors(judge, {factors, a.kl, a.ku}, a.ab.cols, pivots);
  const double largest_multiplier = (is_complex(factors.dtype) ? std::numbers::sqrt2 : 1) *
                                    (1 + Tolerance::ratio * Tolerance::roundoff(factors.dtype));
  return judge.each([&]<class W>(W, int64_t item) {
    const Banded<W> given = general<W>(factors, item, a.kl, a.kl + a.ku);
    const int32_t* const own = pivots.data() + item * factors.cols;
    bool pivoted = are_in_range(own, factors.cols, a.kl);
    given.each([&](int64_t i, int64_t j) { pivoted &= i <= j || modulus(given(i, j)) <= largest_multiplier; });
    return pivoted ? distance(judge, factors.dtype, general<W>(a.ab, item, a.kl, a.ku), restored(given, own)) : failed;
  });
}

Ratios band_cholesky(const AnyMatrix& ab, const AnyMatrix& factor, Uplo uplo) {
  const Judge judge = band_judge("band_cholesky", {ab, 0, 0});
  judge.require("the factor", factor, ab.rows, ab.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const Banded<W> given = lower<W>(factor, item, uplo);
    for (int64_t k = 0; k < ab.cols; ++k) {
      if (std::real(given(k, k)) <= 0 || std::imag(given(k, k)) != 0) return failed;
    }
    return distance(judge, ab.dtype, mirrored(lower<W>(ab, item, uplo)), times_adjoint(given));
  });
}

Ratios band_solve(const BandMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Transpose trans) {
  const Judge judge = system_judge("band_solve", a, b, x);
  return judge.each([&]<class W>(W, int64_t item) {
    return worst_column(judge, general<W>(a.ab, item, a.kl, a.ku).op(trans), b, x, item);
  });
}

Ratios hermitian_band_solve(const AnyMatrix& ab, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo) {
  const Judge judge = system_judge("hermitian_band_solve", {ab, 0, 0}, b, x);
  return judge.each(
      [&]<class W>(W, int64_t item) { return worst_column(judge, mirrored(lower<W>(ab, item, uplo)), b, x, item); });
}

Ratios block_tridiagonal_solve(const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& b, const AnyMatrix& x,
                               Uplo uplo) {
  const Judge judge("block_tridiagonal_solve", "d", d);
  const int64_t m = std::max<int64_t>(d.rows, 1);
  judge.require("d", d, d.rows, d.rows == 0 ? 0 : d.cols / m * m);
  judge.require("e", e, d.rows, std::max<int64_t>(d.cols - m, 0));
  judge.require("B", b, d.cols, b.cols);
  judge.require("X", x, d.cols, b.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const Banded<W> half(d.cols, 2 * m - 1, 0, [&](int64_t i, int64_t j) {
      if (i / m > j / m + 1) return W{};
      const AnyMatrix& blocks = i / m == j / m ? d : e;
      if (uplo == Uplo::Lower) return widen<W>(load(blocks, i % m, j, item));
      return conjugate(widen<W>(load(blocks, j % m, j - j % m + i % m, item)));
    });
    return worst_column(judge, mirrored(half), b, x, item);
  });
}

Ratios band_lu_solve(const BandMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b, const AnyMatrix& x,
                     Transpose trans) {
  const Judge judge = system_judge("band_lu_solve", factors, b, x);
  require_factors(judge, factors, b.rows, pivots);
  return judge.each([&]<class W>(W, int64_t item) {
    const int32_t* const own = pivots.data() + item * b.rows;
    if (!are_in_range(own, b.rows, factors.kl)) return failed;
    Banded<W> given = general<W>(factors.ab, item, factors.kl, factors.kl + factors.ku);
    if (trans == Transpose::ConjTrans) given = given.op(trans).op(Transpose::Trans);
    return worst_column(judge, restored(given, own).op(trans), b, x, item, [&](const W* solution, W* residual) {
      std::vector<W> product(solution, solution + b.rows);
      multiply_by_factors(given, own, trans != Transpose::NoTrans, product.data());
      for (int64_t i = 0; i < b.rows; ++i) residual[i] -= product[i];
    });
  });
}

Ratios band_cholesky_solve(const AnyMatrix& factor, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo) {
  const Judge judge = system_judge("band_cholesky_solve", {factor, 0, 0}, b, x);
  return judge.each([&]<class W>(W, int64_t item) {
    return worst_column(judge, times_adjoint(lower<W>(factor, item, uplo)), b, x, item);
  });
}

}  // namespace batchlas::verify
