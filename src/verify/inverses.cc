// Inverses, and the numbers whose error depends on one.
#include "verify/judge.hh"
#include "verify/sturm.hh"

namespace batchlas::verify {
namespace {

/// Gauss-Jordan elimination with partial pivoting.
template <class W>
struct Inversion {
  Dense<W> inverse;
  W sign = 1;
  long double logarithm = 0;

  explicit Inversion(Dense<W> a) : inverse(Dense<W>::identity(a.rows(), a.rows())) {
    const int64_t n = a.rows();
    for (int64_t k = 0; k < n; ++k) {
      int64_t best = k;
      for (int64_t i = k; i < n; ++i) best = modulus(a(i, k)) > modulus(a(best, k)) ? i : best;
      a.exchange_rows(k, best);
      inverse.exchange_rows(k, best);
      const W pivot = a(k, k);
      sign *= (best == k ? pivot : -pivot) / modulus(pivot);
      logarithm += std::log(static_cast<long double>(modulus(pivot)));
      const auto eliminate = [&](W* column) {
        const W top = column[k] / pivot;
        for (int64_t i = 0; i < n; ++i) column[i] -= times(a(i, k), top);
        column[k] = top;
      };
      for (int64_t j = k + 1; j < n; ++j) eliminate(&a(0, j));
      for (int64_t j = 0; j < n; ++j) eliminate(&inverse(0, j));
    }
  }
};

template <class W>
long double norm_of(const Dense<W>& a, Norm kind) {
  if (kind == Norm::Spectral) return singular_value(a, 0);
  if (kind != Norm::Frobenius) return (kind == Norm::Inf ? a.adjoint() : a).norm();
  long double squares = 0;
  for (int64_t j = 0; j < a.cols(); ++j) {
    for (int64_t i = 0; i < a.rows(); ++i) squares += std::norm(a(i, j));
  }
  return std::sqrt(squares);
}

Judge square_judge(const char* check, const AnyMatrix& a) {
  const Judge judge(check, "A", a);
  judge.require("A", a, a.rows, a.rows);
  return judge;
}

}  // namespace

Ratios inverse(const AnyMatrix& a, const AnyMatrix& x, int64_t sample) {
  const Judge judge = square_judge("inverse", a);
  judge.require("X", x, a.rows, a.rows);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> matrix(a, item);
    const Dense<W> found(x, item);
    const auto identity = Dense<W>::identity(a.rows, a.rows).sampled(sample);
    const auto error =
        larger((identity - matrix * found.sampled(sample)).norm(), (identity - found * matrix.sampled(sample)).norm());
    return judge.ratio(error, matrix.norm() * found.norm());
  });
}

Ratios condition_numbers(const AnyMatrix& a, const AnyMatrix& conditions, Norm kind) {
  const Judge judge = square_judge("condition_numbers", a);
  judge.require("the condition numbers", conditions, 1, 1, real_type(a.dtype));
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> matrix(a, item);
    const long double exact = norm_of(matrix, kind) * norm_of(Inversion<W>(matrix).inverse, kind);
    const double found = load(conditions, 0, 0, item).real();
    if (!std::isfinite(exact)) return std::isfinite(matrix.norm()) && found == failed ? 0 : failed;
    // A result of infinity claims that the item is singular, so its error is the item's relative distance from a
    // singular matrix.
    if (found == failed) return judge.ratio(1 / exact, 1);
    return judge.ratio(std::abs(found - exact), exact * exact);
  });
}

Ratios determinants(const AnyMatrix& a, const AnyMatrix& dets, const AnyMatrix& logs) {
  const Judge judge = square_judge("determinants", a);
  judge.require("the determinants", dets, 1, 1);
  if (logs.given()) judge.require("the logarithms", logs, 1, 1, real_type(a.dtype));
  const long double largest =
      real_type(a.dtype) == DType::F32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> matrix(a, item);
    const Inversion<W> exact(matrix);
    const long double condition = std::max<long double>(matrix.norm() * exact.inverse.norm(), 1);
    const std::complex<long double> sign(exact.sign);
    const std::complex<long double> found(load(dets, 0, 0, item));
    if (!std::isfinite(exact.logarithm)) return std::isfinite(matrix.norm()) && found == 0.0L ? 0 : failed;
    if (logs.given()) {
      const long double error = std::abs(load(logs, 0, 0, item).real() - exact.logarithm) + std::abs(found - sign);
      return judge.ratio(error, condition + std::abs(exact.logarithm));
    }
    if (std::isinf(std::abs(found))) return exact.logarithm >= std::log(largest) ? 0 : failed;
    return judge.ratio(std::abs(found - sign * std::exp(exact.logarithm)), condition * std::exp(exact.logarithm));
  });
}

}  // namespace batchlas::verify
