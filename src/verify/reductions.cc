// The reductions to tridiagonal, band, bidiagonal and Hessenberg form.
#include "batchlas/verify_general.hh"
#include "verify/judge.hh"
#include "verify/reflectors.hh"
#include "verify/sturm.hh"

namespace batchlas::verify {
namespace {

/// The worse of ‖A P − Q B‖ over n ε ‖A‖, and of how far a reflector is from unitary.
template <class W>
double equivalence(const Judge& judge, const Dense<W>& a, const Reflectors<W>& q, const Dense<W>& b,
                   const Reflectors<W>& p, int64_t sample) {
  const bool wide = a.rows() < a.cols();
  const Dense<W> tall = wide ? a.adjoint() : a;
  const auto axes = Dense<W>::identity(tall.cols(), tall.cols()).sampled(sample);
  const auto error =
      tall * (wide ? q : p).applied_to(axes) - (wide ? p : q).applied_to((wide ? b.adjoint() : b).sampled(sample));
  return std::max(judge.ratio(error.norm(), tall.norm()), judge.ratio(larger(q.departure(), p.departure()), 1));
}

/// With `e` above the diagonal, below it, or both.
template <class W>
Dense<W> from_diagonals(const AnyMatrix& like, const AnyMatrix& d, const AnyMatrix& e, int64_t item, bool above,
                        bool below) {
  Dense<W> b(like.rows, like.cols);
  for (int64_t k = 0; k < d.rows; ++k) b(k, k) = load(d, k, 0, item).real();
  for (int64_t k = 0; k < e.rows; ++k) {
    if (above) b(k, k + 1) = load(e, k, 0, item).real();
    if (below) b(k + 1, k) = load(e, k, 0, item).real();
  }
  return b;
}

template <class W>
Dense<W> from_band(const AnyMatrix& band, int64_t item) {
  Dense<W> b(band.cols, band.cols);
  for (int64_t j = 0; j < band.cols; ++j) {
    b(j, j) = load(band, 0, j, item).real();
    for (int64_t i = 1; i < band.rows && i + j < band.cols; ++i)
      b(j, i + j) = conjugate(b(i + j, j) = widen<W>(load(band, i, j, item)));
  }
  return b;
}

void require_diagonals(const Judge& judge, const AnyMatrix& a, const AnyMatrix& d, const AnyMatrix& e, int64_t count) {
  judge.require("d", d, count, 1, real_type(a.dtype));
  judge.require("e", e, std::max<int64_t>(count - 1, 0), 1, real_type(a.dtype));
}

/// Whether `stored` holds the entries of `b` from `above` diagonals above the main one to `below` beneath it.
template <class W>
bool holds(const AnyMatrix& stored, int64_t item, const Dense<W>& b, int64_t above, int64_t below) {
  for (int64_t j = 0; j < b.cols(); ++j) {
    for (int64_t i = std::max<int64_t>(j - above, 0); i <= j + below && i < b.rows(); ++i) {
      if (widen<W>(load(stored, i, j, item)) != b(i, j)) return false;
    }
  }
  return true;
}

}  // namespace

Ratios tridiagonal_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& d, const AnyMatrix& e,
                        const AnyMatrix& tau, Uplo uplo, int64_t sample) {
  const Judge judge("tridiagonal_form", "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("the reflectors", reflectors, a.rows, a.rows);
  require_diagonals(judge, a, d, e, a.rows);
  judge.require("tau", tau, e.rows, 1);
  return judge.each([&]<class W>(W, int64_t item) {
    const Reflectors<W> q(reflectors, tau, item, {Factor::Tridiagonal, uplo});
    const auto t = from_diagonals<W>(a, d, e, item, true, true);
    if (!holds(reflectors, item, t, uplo == Uplo::Upper ? 1 : 0, uplo == Uplo::Upper ? 0 : 1)) return failed;
    return equivalence(judge, hermitian<W>(a, item, uplo), q, t, q, sample);
  });
}

Ratios band_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& band, const AnyMatrix& tau,
                 Uplo uplo, int64_t sample) {
  const Judge judge("band_form", "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("the reflectors", reflectors, a.rows, a.rows);
  judge.require("the band", band, std::max<int64_t>(band.rows, 2), a.rows);
  judge.require("tau", tau, std::max<int64_t>(a.rows + 1 - band.rows, 0), 1);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> beyond(band, item, [&](int64_t i, int64_t j) { return i + j >= a.rows; });
    if (beyond.norm() != 0) return failed;
    const Reflectors<W> q(reflectors, tau, item, {Factor::Band, uplo});
    return equivalence(judge, hermitian<W>(a, item, uplo), q, from_band<W>(band, item), q, sample);
  });
}

Ratios chased_band(const AnyMatrix& band, const AnyMatrix& reflectors, const AnyMatrix& d, const AnyMatrix& e,
                   int64_t sample) {
  const Judge judge("chased_band", "the band", band);
  const int64_t n = band.cols;
  judge.require("the band", band, std::max<int64_t>(band.rows, 2), n);
  if (reflectors.given()) judge.require("the reflectors", reflectors, n, n);
  require_diagonals(judge, band, d, e, n);
  return judge.each([&]<class W>(W, int64_t item) {
    const auto b = from_band<W>(band, item);
    const auto t = from_diagonals<W>({.rows = n, .cols = n}, d, e, item, true, true);
    if (reflectors.given()) {
      const Reflectors<W> q(reflectors, {}, item, {.kind = Factor::Chased, .kd = band.rows - 1});
      return equivalence(judge, b, q, t, q, sample);
    }
    const auto radius = larger(b.norm(), t.norm());
    if (!std::isfinite(radius)) return failed;
    const auto given = tridiagonalised(b);
    const auto found = tridiagonalised(t);
    long double error = 0;
    for (int64_t k = 0; k < n; ++k)
      error = larger<long double>(error, std::abs(given.eigenvalue(k, radius, 57) - found.eigenvalue(k, radius, 57)));
    return judge.ratio(error, b.norm());
  });
}

Ratios bidiagonal_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& d, const AnyMatrix& e,
                       const AnyMatrix& tauq, const AnyMatrix& taup, int64_t sample) {
  const Judge judge("bidiagonal_form", "A", a);
  judge.require("the reflectors", reflectors, a.rows, a.cols);
  require_diagonals(judge, a, d, e, std::min(a.rows, a.cols));
  judge.require("tauq", tauq, d.rows, 1);
  judge.require("taup", taup, d.rows, 1);
  const bool wide = a.rows < a.cols;
  return judge.each([&]<class W>(W, int64_t item) {
    const auto b = from_diagonals<W>(a, d, e, item, !wide, wide);
    if (!holds(reflectors, item, b, wide ? 0 : 1, wide ? 1 : 0)) return failed;
    return equivalence<W>(judge, {a, item}, {reflectors, tauq, item, {Factor::BidiagonalQ}}, b,
                          {reflectors, taup, item, {Factor::BidiagonalP}}, sample);
  });
}

Ratios hessenberg_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& tau, const AnyMatrix& q,
                       int64_t sample) {
  const Judge judge("hessenberg_form", "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("the reflectors", reflectors, a.rows, a.rows);
  judge.require("tau", tau, std::max<int64_t>(a.rows - 1, 0), 1);
  if (q.given()) judge.require("Q", q, a.rows, a.rows);
  return judge.each([&]<class W>(W, int64_t item) {
    const Reflectors<W> product(reflectors, tau, item, {Factor::Tridiagonal, Uplo::Lower});
    const Dense<W> h(reflectors, item, [](int64_t i, int64_t j) { return i <= j + 1; });
    const double ratio = equivalence<W>(judge, {a, item}, product, h, product, sample);
    if (!q.given()) return ratio;
    const auto formed = product.applied_to(Dense<W>::identity(a.rows, a.rows).sampled(sample));
    return larger(ratio, judge.ratio((formed - Dense<W>(q, item).sampled(sample)).norm(), 1));
  });
}

}  // namespace batchlas::verify
