// QR factorisations, and what is made of them.
#include "verify/judge.hh"
#include "verify/reflectors.hh"

namespace batchlas::verify {
namespace {

template <class W>
Dense<W> conjugated(const Dense<W>& a) {
  return a.adjoint().op(Transpose::Trans);
}

/// The worst ratio of a column of `error` to that of `size`.
template <class W>
double by_columns(const Judge& judge, const Dense<W>& error, const Dense<W>& size) {
  double most = 0;
  for (int64_t j = 0; j < error.cols(); ++j)
    most = std::max(most, judge.ratio(error.column_norm(j), size.column_norm(j)));
  return most;
}

/// The y that minimise ‖x − a y‖, by Gram-Schmidt with a second pass.
template <class W>
Dense<W> coordinates(Dense<W> a, const Dense<W>& x) {
  const int64_t n = a.cols();
  Dense<W> r(n, n);
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t step = 0; step < 2 * j; ++step) {
      W along = 0;
      for (int64_t i = 0; i < a.rows(); ++i) along += times(conjugate(a(i, step % j)), a(i, j));
      for (int64_t i = 0; i < a.rows(); ++i) a(i, j) -= times(along, a(i, step % j));
      r(step % j, j) += along;
    }
    for (int64_t i = 0; i < a.rows(); ++i) r(j, j) += std::norm(a(i, j));
    r(j, j) = std::sqrt(std::real(r(j, j)));
    for (int64_t i = 0; i < a.rows(); ++i) a(i, j) /= std::real(r(j, j));
  }
  Dense<W> y = a.adjoint() * x;
  for (int64_t j = 0; j < y.cols(); ++j) {
    for (int64_t k = n - 1; k >= 0; --k) {
      y(k, j) /= std::real(r(k, k));
      for (int64_t i = 0; i < k; ++i) y(i, j) -= times(r(i, k), y(k, j));
    }
  }
  return y;
}

}  // namespace

Ratios qr(const AnyMatrix& a, const AnyMatrix& factors, const AnyMatrix& tau, int64_t sample) {
  const Judge judge("qr", "A", a);
  judge.require("the factors", factors, a.rows, a.cols);
  judge.require("tau", tau, std::min(a.rows, a.cols), 1);
  return judge.each([&]<class W>(W, int64_t item) {
    const Reflectors<W> q(factors, tau, item);
    const auto r = triangular<W>(factors, item, Uplo::Upper);
    for (int64_t k = 0; k < tau.rows; ++k) {
      if (std::imag(r(k, k)) != 0) return failed;
    }
    const auto columns = Dense<W>(a, item).sampled(sample);
    return std::max(by_columns(judge, columns - q.applied_to(r.sampled(sample)), columns),
                    judge.ratio(q.departure(), 1));
  });
}

Ratios reflection(const AnyMatrix& reflectors, const AnyMatrix& tau, const AnyMatrix& c, const AnyMatrix& result,
                  const ReflectionOptions& options) {
  const Judge judge("reflection", "the result", result);
  const bool right = options.side == Side::Right;
  const int64_t order = right ? result.cols : result.rows;
  const Factor::Kind kind = options.factor.kind;
  const bool square = kind == Factor::Tridiagonal || kind == Factor::Band || kind == Factor::Chased;
  judge.require("the reflectors", reflectors, kind == Factor::BidiagonalP ? reflectors.rows : order,
                square || kind == Factor::BidiagonalP ? order : reflectors.cols);
  const int64_t weights = kind == Factor::Tridiagonal ? std::max<int64_t>(order - 1, 0)
                                                      : std::min({tau.rows, reflectors.rows, reflectors.cols});
  if (kind != Factor::Chased) judge.require("tau", tau, weights, 1);
  if (c.given()) judge.require("C", c, result.rows, result.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    // C op(Q) is the adjoint of op(Q)ᴴ Cᴴ, and Qᵀ C the conjugate of Qᴴ conj(C).
    const auto turned = [&](Dense<W> x) {
      if (right) x = x.adjoint();
      return (options.trans == Transpose::Trans ? conjugated(x) : x).sampled(options.sample);
    };
    const auto given = turned(c.given() ? Dense<W>(c, item) : Dense<W>::identity(result.rows, result.cols));
    const auto exact = Reflectors<W>(reflectors, tau, item, options.factor)
                           .applied_to(given, right != (options.trans != Transpose::NoTrans));
    return judge.ratio((turned({result, item}) - exact).norm(), given.norm());
  });
}

Ratios least_squares(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Transpose trans) {
  const Judge judge("least_squares", "A", a);
  const bool plain = trans == Transpose::NoTrans;
  judge.require("B", b, plain ? a.rows : a.cols, b.cols);
  judge.require("X", x, plain ? a.cols : a.rows, b.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto m = Dense<W>(a, item).op(trans);
    const auto adjoint = m.adjoint();
    const Dense<W> sides(b, item);
    const Dense<W> found(x, item);
    const long double norm = std::max(m.norm(), adjoint.norm());
    const auto residual = sides - m * found;
    const bool wide = m.rows() < m.cols();
    const Dense<W> y = wide ? coordinates(adjoint, found) : found;
    const Dense<W> other = wide ? found - adjoint * y : adjoint * residual;
    double most = 0;
    for (int64_t j = 0; j < x.cols; ++j) {
      const long double size = norm * found.column_norm(j);
      if (m.rows() <= m.cols()) most = std::max(most, judge.ratio(residual.column_norm(j), size));
      most = std::max(
          most, judge.ratio(other.column_norm(j), norm * (wide ? y.column_norm(j) : size + sides.column_norm(j))));
    }
    return most;
  });
}

Ratios orthonormal_basis(const AnyMatrix& a, const AnyMatrix& q, const AnyMatrix& basis) {
  const Judge judge("orthonormal_basis", "A", a);
  judge.require("Q", q, a.rows, a.cols);
  if (basis.given()) judge.require("the basis", basis, a.rows, basis.cols);
  return worst(orthogonality(q), judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> columns(a, item);
    const Dense<W> found(q, item);
    const Dense<W> others = basis.given() ? Dense<W>(basis, item) : Dense<W>(a.rows, 0);
    const auto outside = columns - found * (found.adjoint() * columns) - others * (others.adjoint() * columns);
    return std::max(by_columns(judge, outside, columns), judge.ratio((others.adjoint() * found).norm(), 1));
  }));
}

}  // namespace batchlas::verify
