// Triangular factorisations and the solutions of linear systems.
#include <numbers>
#include <utility>

#include "runtime/text.hh"
#include "verify/judge.hh"

namespace batchlas::verify {
namespace {

template <class W>
double worst_column(const Judge& judge, const Dense<W>& residual, long double norm, const Dense<W>& x) {
  double most = 0;
  for (int64_t j = 0; j < x.cols(); ++j) {
    most = std::max(most, judge.ratio(residual.column_norm(j), norm * x.column_norm(j)));
  }
  return most;
}

template <class W>
double worst_column(const Judge& judge, const Dense<W>& a, const Dense<W>& b, const Dense<W>& x) {
  return worst_column(judge, b - a * x, a.norm(), x);
}

void require_pivots(const Judge& judge, const char* check, Span<const int32_t> pivots, int64_t steps, int64_t batch) {
  if (std::cmp_less(pivots.size(), steps * batch)) {
    runtime::reject("verify::{}: pivots has {} entries, but needs {}", check, pivots.size(), steps * batch);
  }
  judge.require("pivots", AnyMatrix::packed(const_cast<int32_t*>(pivots.data()), DType::I32, steps, 1, batch), steps, 1,
                DType::I32);
}

Judge system_judge(const char* check, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x) {
  const Judge judge(check, "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("B", b, a.rows, b.cols);
  judge.require("X", x, a.rows, b.cols);
  return judge;
}

}  // namespace

Ratios cholesky(const AnyMatrix& a, const AnyMatrix& factor, Uplo uplo, int64_t sample) {
  const Judge judge("cholesky", "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("the factor", factor, a.rows, a.rows);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto full = hermitian<W>(a, item, uplo);
    const auto given = triangular<W>(factor, item, uplo);
    for (int64_t k = 0; k < a.rows; ++k) {
      if (std::real(given(k, k)) <= 0 || std::imag(given(k, k)) != 0) return failed;
    }
    const auto adjoint = given.adjoint();
    const auto product = uplo == Uplo::Lower ? given * adjoint.sampled(sample) : adjoint * given.sampled(sample);
    return judge.ratio((full.sampled(sample) - product).norm(), full.norm());
  });
}

Ratios lu(const AnyMatrix& a, const AnyMatrix& factors, Span<const int32_t> pivots, int64_t sample) {
  const Judge judge("lu", "A", a);
  judge.require("the factors", factors, a.rows, a.cols);
  const int64_t steps = std::min(a.rows, a.cols);
  require_pivots(judge, "lu", pivots, steps, a.batch);
  const double largest_multiplier =
      (is_complex(a.dtype) ? std::numbers::sqrt2 : 1) * (1 + Tolerance::ratio * Tolerance::roundoff(a.dtype));

  return judge.each([&]<class W>(W, int64_t item) {
    Dense<W> permuted(a, item);
    auto lower = triangular<W>(factors.block(0, 0, a.rows, steps), item, Uplo::Lower);
    const auto upper = triangular<W>(factors.block(0, 0, steps, a.cols), item, Uplo::Upper);
    for (int64_t k = 0; k < steps; ++k) {
      const int64_t pivot = int64_t{pivots.data()[item * steps + k]} - 1;
      if (pivot < k || pivot >= a.rows) return failed;
      permuted.exchange_rows(k, pivot);
      lower(k, k) = 1;
      for (int64_t i = k + 1; i < a.rows; ++i) {
        if (modulus(lower(i, k)) > largest_multiplier) return failed;
      }
    }
    return judge.ratio((permuted.sampled(sample) - lower * upper.sampled(sample)).norm(), permuted.norm());
  });
}

Ratios solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Transpose trans) {
  const Judge judge = system_judge("solve", a, b, x);
  return judge.each([&]<class W>(W, int64_t item) {
    return worst_column<W>(judge, Dense<W>(a, item).op(trans), {b, item}, {x, item});
  });
}

Ratios hermitian_solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo) {
  const Judge judge = system_judge("hermitian_solve", a, b, x);
  return judge.each([&]<class W>(W, int64_t item) {
    return worst_column<W>(judge, hermitian<W>(a, item, uplo), {b, item}, {x, item});
  });
}

Ratios cholesky_solve(const AnyMatrix& factor, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo) {
  const Judge judge = system_judge("cholesky_solve", factor, b, x);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto lower =
        triangular<W>(factor, item, uplo).op(uplo == Uplo::Lower ? Transpose::NoTrans : Transpose::ConjTrans);
    const auto upper = lower.adjoint();
    const Dense<W> solution(x, item);
    return worst_column(judge, Dense<W>(b, item) - lower * (upper * solution), lower.norm() * upper.norm(), solution);
  });
}

Ratios lu_solve(const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b, const AnyMatrix& x,
                Transpose trans) {
  const Judge judge = system_judge("lu_solve", factors, b, x);
  const int64_t n = factors.rows;
  require_pivots(judge, "lu_solve", pivots, n, factors.batch);
  return judge.each([&]<class W>(W, int64_t item) {
    auto lower = triangular<W>(factors, item, Uplo::Lower);
    for (int64_t k = 0; k < n; ++k) lower(k, k) = 1;
    for (int64_t k = n - 1; k >= 0; --k) {
      const int64_t pivot = int64_t{pivots.data()[item * n + k]} - 1;
      if (pivot < k || pivot >= n) return failed;
      lower.exchange_rows(k, pivot);
    }
    const auto upper = triangular<W>(factors, item, Uplo::Upper);
    const Dense<W> left = trans == Transpose::NoTrans ? lower : upper.op(trans);
    const Dense<W> right = trans == Transpose::NoTrans ? upper : lower.op(trans);
    const Dense<W> solution(x, item);
    return worst_column(judge, Dense<W>(b, item) - left * (right * solution), left.norm() * right.norm(), solution);
  });
}

Ratios tridiagonal_solve(const AnyMatrix& dl, const AnyMatrix& d, const AnyMatrix& du, const AnyMatrix& b,
                         const AnyMatrix& x) {
  const Judge judge("tridiagonal_solve", "d", d);
  const int64_t n = d.rows;
  judge.require("d", d, n, 1);
  judge.require("dl", dl, std::max<int64_t>(n - 1, 0), 1);
  judge.require("du", du, dl.rows, 1);
  judge.require("B", b, n, b.cols);
  judge.require("X", x, n, b.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> diagonals[] = {{du, item}, {d, item}, {dl, item}};
    const Dense<W> solution(x, item);
    Dense<W> residual(b, item);
    long double norm = 0;
    for (int64_t k = 0; k < n; ++k) {
      long double column = 0;
      for (int64_t i = std::max<int64_t>(k - 1, 0); i < std::min(k + 2, n); ++i) {
        const W entry = diagonals[i - k + 1](std::min(i, k), 0);
        column += modulus(entry);
        for (int64_t j = 0; j < b.cols; ++j) residual(i, j) -= times(entry, solution(k, j));
      }
      norm = larger(norm, column);
    }
    return worst_column(judge, residual, norm, solution);
  });
}

}  // namespace batchlas::verify
