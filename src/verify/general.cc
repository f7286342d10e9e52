// The eigenvalues, eigenvectors and Schur forms of general matrices.
#include "batchlas/verify_general.hh"
#include "runtime/text.hh"
#include "verify/judge.hh"

namespace batchlas::verify {
namespace {

template <class W>
using ComplexOf = std::complex<typename Dense<W>::Real>;

DType value_type(const AnyMatrix& a) { return real_type(a.dtype) == DType::F32 ? DType::C64 : DType::C128; }

Judge general_judge(const char* check, const AnyMatrix& a, const AnyMatrix& w) {
  const Judge judge(check, "A", a);
  judge.require("A", a, a.rows, a.rows);
  judge.require("w", w, a.rows, 1, value_type(a));
  return judge;
}

template <class W>
auto length(const Dense<W>& a) {
  typename Dense<W>::Real sum = 0;
  for (int64_t j = 0; j < a.cols(); ++j) {
    for (int64_t i = 0; i < a.rows(); ++i) sum += std::real(times(a(i, j), conjugate(a(i, j))));
  }
  return std::sqrt(sum);
}

/// Rotates rows i − 1 and i so that the entry (i, j) becomes zero, and with `similar` the columns too.
template <class W>
void annihilate(Dense<W>& a, int64_t i, int64_t j, bool similar) {
  if (a(i, j) == W(0)) return;
  const auto size = std::hypot(std::abs(a(i - 1, j)), std::abs(a(i, j)));
  const auto rotate = [](W& x, W& y, W c, W s) {
    const W first = times(c, x) + times(s, y);
    y = times(conjugate(c), y) - times(conjugate(s), x);
    x = first;
  };
  const W c = a(i - 1, j) / size;
  const W s = a(i, j) / size;
  for (int64_t k = j; k < a.cols(); ++k) rotate(a(i - 1, k), a(i, k), conjugate(c), conjugate(s));
  for (int64_t k = 0; similar && k < a.rows(); ++k) rotate(a(k, i - 1), a(k, i), c, s);
}

/// A close upper bound on the least singular value of a Hessenberg matrix, from a step of inverse iteration.
template <class C>
auto least_singular_value(Dense<C> r) {
  const int64_t n = r.rows();
  for (int64_t k = 1; k < n; ++k) annihilate(r, k, k - 1, false);
  Dense<C> x(n, 1);
  for (int64_t i = 0; i < n; ++i) {
    C sum = 0;
    for (int64_t k = 0; k < i; ++k) sum -= times(conjugate(r(k, i)), x(k, 0));
    // The right-hand side has the phase that makes the solution grow.
    x(i, 0) = (sum + (sum == C(0) ? C(1) : sum / std::abs(sum))) / conjugate(r(i, i));
  }
  const auto before = length(x);
  for (int64_t i = n - 1; i >= 0; --i) {
    x(i, 0) /= r(i, i);
    for (int64_t k = 0; k < i; ++k) x(k, 0) -= times(r(k, i), x(i, 0));
  }
  // Only a matrix that is singular far beyond the type's precision overflows.
  return std::isfinite(length(x)) ? before / length(x) : 0;
}

template <class C>
bool has_conjugate_pairs(const Dense<C>& w) {
  for (int64_t k = 0; k < w.rows(); ++k) {
    if (w(k, 0).imag() == 0) continue;
    if (w(k, 0).imag() < 0 || k + 1 == w.rows() || w(k + 1, 0) != std::conj(w(k, 0))) return false;
    ++k;
  }
  return true;
}

/// A value that is missed or found twice changes these sums.
template <class W>
double traces_ratio(const Judge& judge, const Dense<W>& a, const Dense<ComplexOf<W>>& w) {
  if (is_real<W> && !has_conjugate_pairs(w)) return failed;
  ComplexOf<W> first = 0;
  ComplexOf<W> second = 0;
  for (int64_t j = 0; j < a.cols(); ++j) {
    first += a(j, j) - w(j, 0);
    second -= times(w(j, 0), w(j, 0));
    for (int64_t i = 0; i < a.rows(); ++i) second += times(a(i, j), a(j, i));
  }
  const auto size = length(a);
  return std::max(judge.ratio(modulus(first), size), judge.ratio(modulus(second) / (size > 0 ? 2 * size : 1), size));
}

template <class W>
double values_ratio(const Judge& judge, Dense<W> a, const Dense<ComplexOf<W>>& w, int64_t sample) {
  const int64_t n = a.rows();
  const auto norm = a.norm();
  double ratio = traces_ratio(judge, a, w);
  for (int64_t j = 0; j + 2 < n; ++j) {
    for (int64_t i = n - 1; i > j + 1; --i) annihilate(a, i, j, true);
  }
  const auto values = w.op(Transpose::Trans).sampled(sample > 0 ? sample : 16);
  for (int64_t k = 0; k < values.cols() && norm > 0; ++k) {
    Dense<ComplexOf<W>> shifted(n, n);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < std::min(j + 2, n); ++i) shifted(i, j) = a(i, j) / norm;
      shifted(j, j) -= values(0, k) / norm;
    }
    ratio = std::max(ratio, judge.ratio(least_singular_value(std::move(shifted)) * norm, norm));
  }
  return ratio;
}

/// `values` is a row.
template <class C>
double vectors_ratio(const Judge& judge, const Dense<C>& a, const Dense<C>& values, const Dense<C>& vectors) {
  Dense<C> error = a * vectors;
  double ratio = 0;
  for (int64_t j = 0; j < vectors.cols(); ++j) {
    typename Dense<C>::Real square = 0;
    for (int64_t i = 0; i < vectors.rows(); ++i) {
      error(i, j) -= times(vectors(i, j), values(0, j));
      square += times(vectors(i, j), conjugate(vectors(i, j))).real();
    }
    ratio = std::max(ratio, judge.ratio(std::abs(std::sqrt(square) - 1), 1));
  }
  return std::max(ratio, judge.ratio(error.norm(), a.norm() * vectors.norm()));
}

/// The largest distance of `w` from the eigenvalues of T, or `failed` if that is no Schur form.
template <class W>
long double distance_from_form(const Dense<W>& t, const Dense<ComplexOf<W>>& w) {
  const int64_t n = t.rows();
  const auto leads = [&](int64_t k) { return k >= 0 && k + 1 < n && t(k + 1, k) != W(0); };
  const auto product = [&](int64_t k) { return leads(k) ? -std::real(t(k + 1, k) * t(k, k + 1)) : 0; };
  long double distance = 0;
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t i = k + 2; i < n; ++i) {
      if (t(i, k) != W(0)) return failed;
    }
    if (leads(k) && (!is_real<W> || leads(k - 1) || t(k, k) != t(k + 1, k + 1) || !(product(k) > 0))) return failed;
    const ComplexOf<W> imaginary(0, std::sqrt(product(k)) - std::sqrt(product(k - 1)));
    distance = larger<long double>(distance, modulus(t(k, k) + imaginary - w(k, 0)));
  }
  return distance;
}

}  // namespace

Ratios balancing(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& scale, Span<const int32_t> permutation) {
  const int64_t n = a.rows;
  const Judge judge("balancing", "A", a);
  judge.require("A", a, n, n);
  judge.require("B", b, n, n);
  judge.require("scale", scale, n, 1, real_type(a.dtype));
  if (std::cmp_less(permutation.size(), n * a.batch))
    runtime::reject("verify::balancing: permutation has {} entries, but needs {}", permutation.size(), n * a.batch);
  return judge.each([&]<class W>(W, int64_t item) {
    const int32_t* const p = permutation.data() + item * n;
    const Dense<W> given(a, item);
    const Dense<W> found(b, item);
    const Dense<typename Dense<W>::Real> d(scale, item);
    for (int64_t k = 0; k < n; ++k) {
      int exponent = 0;
      if (std::count(p, p + n, k + 1) != 1 || std::frexp(d(k, 0), &exponent) != 0.5) return failed;
    }
    double ratio = 0;
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < n; ++i) {
        const W expected = given(p[i] - 1, p[j] - 1) * (d(j, 0) / d(i, 0));
        ratio = std::max(ratio, judge.ratio(modulus(found(i, j) - expected), modulus(expected)));
      }
    }
    return ratio;
  });
}

Ratios general_eigenvalues(const AnyMatrix& a, const AnyMatrix& w, int64_t sample) {
  const Judge judge = general_judge("general_eigenvalues", a, w);
  return judge.each([&]<class W>(W, int64_t item) { return values_ratio<W>(judge, {a, item}, {w, item}, sample); });
}

Ratios general_eigenpairs(const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& vl, const AnyMatrix& vr,
                          int64_t sample) {
  if (!vl.given() && !vr.given()) return general_eigenvalues(a, w, sample);
  const Judge judge = general_judge("general_eigenpairs", a, w);
  if (vl.given()) judge.require("VL", vl, a.rows, a.rows, value_type(a));
  if (vr.given()) judge.require("VR", vr, a.rows, a.rows, value_type(a));
  return judge.each([&]<class W>(W, int64_t item) {
    using Wide = Dense<ComplexOf<W>>;
    const Wide matrix(a, item);
    const Wide values(w, item);
    const auto side = [&](const Wide& times, Transpose trans, const AnyMatrix& v) {
      return v.given() ? vectors_ratio(judge, times, values.op(trans).sampled(sample), Wide(v, item).sampled(sample))
                       : 0;
    };
    return std::max({traces_ratio<W>(judge, {a, item}, values), side(matrix, Transpose::Trans, vr),
                     side(matrix.adjoint(), Transpose::ConjTrans, vl)});
  });
}

Ratios schur_form(const AnyMatrix& a, const AnyMatrix& t, const AnyMatrix& z, const AnyMatrix& w, int64_t sample) {
  const Judge judge = general_judge("schur_form", a, w);
  judge.require("T", t, a.rows, a.rows);
  if (z.given()) judge.require("Z", z, a.rows, a.rows);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> matrix(a, item);
    const Dense<W> form(t, item);
    const Dense<ComplexOf<W>> values(w, item);
    const double distance = judge.ratio(distance_from_form(form, values), matrix.norm());
    if (!z.given()) {
      return std::max({distance, values_ratio(judge, matrix, values, sample),
                       judge.ratio(std::abs(length(form) - length(matrix)), length(matrix))});
    }
    const Dense<W> q(z, item);
    const Dense<W> gram = q.adjoint() * q.sampled(sample) - Dense<W>::identity(a.rows, a.rows).sampled(sample);
    return std::max({distance, judge.ratio(gram.norm(), 1),
                     judge.ratio((matrix * q.sampled(sample) - q * form.sampled(sample)).norm(), matrix.norm())});
  });
}

}  // namespace batchlas::verify
