// Indefinite and rank-revealing factorisations, and updates of a Cholesky factor.
#include "batchlas/verify_pivoted.hh"

#include <optional>
#include <utility>

#include "runtime/text.hh"
#include "verify/judge.hh"

namespace batchlas::verify {
namespace {

using Indices = Span<const int32_t>;

void require_indices(const Judge& judge, const char* name, Indices indices, int64_t count, int64_t batch) {
  if (std::cmp_less(indices.size(), count * batch))
    runtime::reject("verify: {} has {} entries, but needs {}", name, indices.size(), count * batch);
  judge.require(name, AnyMatrix::packed(const_cast<int32_t*>(indices.data()), DType::I32, count, 1, batch), count, 1,
                DType::I32);
}

/// An item's permutation, counted from 0, if it is one.
std::optional<std::vector<int64_t>> permutation_of(Indices indices, int64_t n, int64_t item) {
  std::vector<int64_t> origins(indices.data() + item * n, indices.data() + (item + 1) * n);
  std::vector<bool> seen(n);
  for (int64_t& origin : origins) {
    if (--origin < 0 || origin >= n || seen[origin]) return std::nullopt;
    seen[origin] = true;
  }
  return origins;
}

template <class W>
Dense<W> symmetric(const AnyMatrix& a, int64_t item, Uplo uplo) {
  const Dense<W> half = triangular<W>(a, item, uplo);
  Dense<W> full = half;
  for (int64_t j = 0; j < a.cols; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) full(i, j) += i == j ? W{} : half(j, i);
  }
  return full;
}

/// A = L D Lᴴ, where L has had all the exchanges.
template <class W>
struct Ldl {
  Dense<W> l;
  Dense<W> d;
  Transpose trans;

  static std::optional<Ldl> of(const AnyMatrix& factors, Indices pivots, int64_t item, const LdlOptions& options) {
    const int64_t n = factors.rows;
    const auto row = [&](int64_t k) { return options.uplo == Uplo::Upper ? n - 1 - k : k; };
    const auto pivot = [&](int64_t k) { return int64_t{pivots.data()[item * n + row(k)]}; };
    const Dense<W> held =
        options.hermitian ? hermitian<W>(factors, item, options.uplo) : symmetric<W>(factors, item, options.uplo);
    Ldl found{Dense<W>::identity(n, n), {n, n}, options.hermitian ? Transpose::ConjTrans : Transpose::Trans};
    for (int64_t last = n - 1; last >= 0;) {
      const int64_t k = pivot(last) < 0 ? last - 1 : last;
      if (k < 0 || (k < last && pivot(k) >= 0) || (!options.bounded && pivot(k) != pivot(last))) return std::nullopt;
      for (int64_t j = k; j <= last; ++j) {
        for (int64_t i = k; i < n; ++i) (i > last ? found.l : found.d)(row(i), row(j)) = held(row(i), row(j));
      }
      found.d(row(k), row(last)) = held(row(k), row(last));
      for (int64_t j = last; j >= (options.bounded ? k : last); --j) {
        const int64_t partner = row(std::abs(pivot(j)) - 1);
        if (partner < j || partner >= n) return std::nullopt;
        found.l.exchange_rows(row(j), row(partner));
      }
      last = k - 1;
    }
    return found;
  }

  Dense<W> times(const Dense<W>& x) const { return l * (d * (l.op(trans) * x)); }

  typename Dense<W>::Real largest_multiplier() const {
    typename Dense<W>::Real most = 0;
    for (int64_t j = 0; j < l.cols(); ++j) {
      for (int64_t i = 0; i < l.rows(); ++i) most = larger(most, modulus(l(i, j)));
    }
    return most;
  }
};

template <class W>
double worst_column(const Judge& judge, const Dense<W>& residual, long double norm, const Dense<W>& x) {
  double most = 0;
  for (int64_t j = 0; j < x.cols(); ++j)
    most = std::max(most, judge.ratio(residual.column_norm(j), norm * x.column_norm(j)));
  return most;
}

Judge square_judge(const char* check, const AnyMatrix& a, const AnyMatrix& other, int64_t cols) {
  const Judge judge(check, "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("the result", other, a.rows, cols);
  return judge;
}

/// How far the steps of a pivoted QR factorisation were from taking the longest column.
template <class W>
double passed_over(const Judge& judge, const Dense<W>& r, double slack) {
  double most = 0;
  for (int64_t j = 0; j < r.cols(); ++j) {
    typename Dense<W>::Real square = 0;
    long double excess = 0;
    for (int64_t k = std::min(j, r.rows() - 1); k >= 0; --k) {
      square += std::norm(r(k, j));
      excess = std::max<long double>(excess, std::sqrt(square) - (1 + slack) * modulus(r(k, k)));
    }
    most = std::max(most, judge.ratio(excess, std::sqrt(square)));
  }
  return most;
}

/// How far the pivots and the rank of Pᵀ A P = L Lᴴ are from those that exact arithmetic would have chosen.
template <class W>
long double misjudged(const Dense<W>& a, const Dense<W>& l, int64_t rank, long double tolerance) {
  long double excess = 0;
  for (int64_t i = 0; i < a.rows(); ++i) {
    long double rest = std::real(a(i, i));
    for (int64_t k = 0; k < std::min(i + 1, rank); ++k) {
      const long double pivot = std::norm(l(k, k)) * (1 + 0x1p-41L);
      excess = std::max({excess, rest - pivot, tolerance - pivot});
      rest -= std::norm(l(i, k));
    }
    if (rank < l.cols()) excess = std::max(excess, rest - tolerance);
  }
  return excess;
}

}  // namespace

Ratios ldl(const AnyMatrix& a, const AnyMatrix& factors, Indices pivots, const LdlOptions& options) {
  const Judge judge = square_judge("ldl", a, factors, a.rows);
  require_indices(judge, "pivots", pivots, a.rows, a.batch);
  // The real bound is 1 / (1 − α). Complex entries are compared by |re| + |im|, which loosens it.
  const double bound = is_complex(a.dtype) ? 15.2 : 2.79;
  return judge.each([&]<class W>(W, int64_t item) {
    const auto found = Ldl<W>::of(factors, pivots, item, options);
    if (!found || (options.bounded && found->largest_multiplier() > bound)) return failed;
    const Dense<W> full = options.hermitian ? hermitian<W>(a, item, options.uplo) : symmetric<W>(a, item, options.uplo);
    const auto product = found->times(Dense<W>::identity(a.rows, a.rows).sampled(options.sample));
    return judge.ratio((full.sampled(options.sample) - product).norm(), full.norm());
  });
}

Ratios ldl_solve(const AnyMatrix& factors, Indices pivots, const AnyMatrix& b, const AnyMatrix& x,
                 const LdlOptions& options) {
  const Judge judge = square_judge("ldl_solve", factors, x, b.cols);
  judge.require("B", b, x.rows, x.cols);
  require_indices(judge, "pivots", pivots, factors.rows, factors.batch);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto found = Ldl<W>::of(factors, pivots, item, options);
    if (!found) return failed;
    const Dense<W> solution(x, item);
    return worst_column(judge, Dense<W>(b, item) - found->times(solution),
                        found->l.norm() * found->d.norm() * found->l.adjoint().norm(), solution);
  });
}

Ratios symmetric_solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo) {
  const Judge judge = square_judge("symmetric_solve", a, x, b.cols);
  judge.require("B", b, x.rows, x.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> full = symmetric<W>(a, item, uplo);
    const Dense<W> solution(x, item);
    return worst_column(judge, Dense<W>(b, item) - full * solution, full.norm(), solution);
  });
}

Ratios pivoted_qr(const AnyMatrix& a, const AnyMatrix& factors, const AnyMatrix& tau, Indices permutation,
                  int64_t sample) {
  const Judge judge("pivoted_qr", "A", a);
  judge.require("A", a, a.rows, a.cols);
  judge.require("the factors", factors, a.rows, a.cols);
  judge.require("tau", tau, std::min(a.rows, a.cols), 1);
  require_indices(judge, "the permutation", permutation, a.cols, a.batch);
  std::vector<std::complex<double>> memory(a.rows * a.cols);
  const auto permuted = AnyMatrix::packed(memory.data(), a.dtype, a.rows, a.cols, 1);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto origins = permutation_of(permutation, a.cols, item);
    if (!origins) return failed;
    for (int64_t j = 0; j < a.cols; ++j) {
      for (int64_t i = 0; i < a.rows; ++i) store(permuted, i, j, 0, load(a, i, (*origins)[j], item));
    }
    return std::max(qr(permuted, factors.items(item, 1), tau.items(item, 1), sample).front(),
                    passed_over(judge, triangular<W>(factors, item, Uplo::Upper),
                                real_type(a.dtype) == DType::F32 ? 0x1p-7 : 0x1p-20));
  });
}

Ratios pivoted_cholesky(const AnyMatrix& a, const AnyMatrix& factor, Indices permutation, Indices ranks,
                        const PivotedCholeskyOptions& options) {
  const int64_t n = a.rows;
  const bool upper = options.uplo == Uplo::Upper;
  const AnyMatrix columns = upper ? factor.transposed() : factor;
  const Judge judge = square_judge("pivoted_cholesky", a, columns, std::min(columns.cols, n));
  require_indices(judge, "the permutation", permutation, n, a.batch);
  require_indices(judge, "ranks", ranks, 1, a.batch);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto origins = permutation_of(permutation, n, item);
    const int64_t rank = ranks.data()[item];
    if (!origins || rank < 0 || rank > columns.cols) return failed;
    const Dense<W> full = hermitian<W>(upper ? a.transposed() : a, item, Uplo::Lower);
    const Dense<W> held(columns, item, [&](int64_t i, int64_t j) { return options.permuted || i >= j; });
    Dense<W> permuted(n, n);
    Dense<W> l(n, columns.cols);
    long double largest = 0;
    for (int64_t i = 0; i < n; ++i) {
      largest = std::max<long double>(largest, std::real(full(i, i)));
      for (int64_t j = 0; j < n; ++j) permuted(i, j) = full((*origins)[i], (*origins)[j]);
      for (int64_t j = 0; j < columns.cols; ++j) {
        l(i, j) = held(options.permuted ? (*origins)[i] : i, j);
        if ((j >= rank || j > i) && l(i, j) != W{}) return failed;
      }
    }
    const Dense<W> taken = Dense<W>::identity(n, rank).sampled(options.sample);
    const long double tolerance =
        options.tolerance < 0 ? n * Tolerance::roundoff(a.dtype) * largest : options.tolerance;
    const long double error = (permuted * taken - l * (l.adjoint() * taken)).norm();
    return judge.ratio(larger(error, misjudged(permuted, l, rank, tolerance)), full.norm());
  });
}

Ratios updated_cholesky(const AnyMatrix& factor, const AnyMatrix& v, const AnyMatrix& result, Uplo uplo, bool downdate,
                        int64_t sample) {
  const Judge judge = square_judge("updated_cholesky", factor, result, factor.rows);
  judge.require("V", v, factor.rows, v.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto square = [&](const Dense<W>& x) { return x * x.adjoint().sampled(sample); };
    const auto lower = [&](const AnyMatrix& a) {
      Dense<W> l = triangular<W>(a, item, uplo).op(uplo == Uplo::Lower ? Transpose::NoTrans : Transpose::ConjTrans);
      for (int64_t k = 0; k < a.rows; ++k) l(k, k) = std::real(l(k, k));
      return l;
    };
    for (int64_t k = 0; k < result.rows; ++k) {
      const std::complex<double> entry = load(result, k, k, item);
      if (entry.imag() != 0 || (v.cols > 0 && entry.real() < 0)) return failed;
    }
    const Dense<W> before = square(lower(factor));
    const Dense<W> change = square({v, item});
    const Dense<W> after = square(lower(result));
    return judge.ratio((downdate ? before - after - change : after - before - change).norm(),
                       before.norm() + change.norm(), static_cast<double>(v.rows + v.cols),
                       Tolerance::roundoff(factor.dtype));
  });
}

}  // namespace batchlas::verify
