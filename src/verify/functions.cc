// Functions of general matrices, and matrix equations.
#include "batchlas/verify_functions.hh"
#include "verify/judge.hh"

namespace batchlas::verify {
namespace {

template <class W>
Dense<W> multiple(Dense<W> a, typename Dense<W>::Real factor) {
  for (int64_t j = 0; j < a.cols(); ++j) {
    for (int64_t i = 0; i < a.rows(); ++i) a(i, j) *= factor;
  }
  return a;
}

/// (exp(A) − I) B, by Taylor's series.
template <class W>
Dense<W> series(const Dense<W>& a, const Dense<W>& b) {
  using R = typename Dense<W>::Real;
  // Products copy their left factor, so the large matrix goes on the right.
  const Dense<W> transposed = a.op(Transpose::Trans);
  Dense<W> term = b.op(Transpose::Trans);
  Dense<W> sum(term.rows(), term.cols());
  for (int k = 1; k < 60; ++k) {
    term = multiple(term * transposed, R(1) / k);
    sum = sum - multiple(term, -1);
    if (term.norm() <= 16 * std::numeric_limits<R>::epsilon() * sum.norm()) break;
  }
  return sum.op(Transpose::Trans);
}

template <class W>
Dense<W> exponential_of(const Dense<W>& a) {
  const int squarings = std::max(std::ilogb(a.norm() + 1) + 3, 0);
  const Dense<W> identity = Dense<W>::identity(a.rows(), a.rows());
  Dense<W> x = identity - multiple(series(multiple(a, std::ldexp(1.0L, -squarings)), identity), -1);
  for (int k = 0; k < squarings; ++k) x = x * x;
  return x;
}

}  // namespace

Ratios exponential(const AnyMatrix& a, const AnyMatrix& x) {
  const Judge judge("exponential", "A", a);
  const int64_t n = a.rows;
  judge.require("A", a, n, n);
  judge.require("X", x, n, n);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> matrix(a, item);
    const Dense<W> found(x, item);
    const auto norm = matrix.norm();
    if (!std::isfinite(norm)) return failed;
    const auto ratio = [&](long double error, long double size) {
      return judge.ratio(error, size, static_cast<double>(n + norm), Tolerance::roundoff(a.dtype));
    };
    if (n <= 16 || norm > 4 * n) return ratio((found - exponential_of(matrix)).norm(), found.norm());

    Dense<W> vector(n, 1);
    for (int64_t i = 0; i < n; ++i) vector(i, 0) = (i * i % 7 < 2 ? -1 : 1) * (1 - i * 37 % 64 / 128.0);
    const Dense<W> product = found * vector;
    const int steps = 1 + static_cast<int>(norm / 4);
    const Dense<W> step = multiple(matrix, 1.0L / steps);
    for (int k = 0; k < steps; ++k) vector = vector - multiple(series(step, vector), -1);
    return ratio((product - vector).norm(), larger(found.norm(), vector.norm()));
  });
}

Ratios sylvester(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c, const AnyMatrix& x,
                 const SylvesterOptions& options) {
  const Judge judge("sylvester", "C", c);
  judge.require("A", a, c.rows, c.rows);
  judge.require("B", b, c.cols, c.cols);
  judge.require("X", x, c.rows, c.cols);
  const auto is_read = [&](int64_t i, int64_t j) {
    return !options.schur_forms || i <= j + (is_complex(c.dtype) ? 0 : 1);
  };
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> left = Dense<W>(a, item, is_read).op(options.transA);
    const Dense<W> right = Dense<W>(b, item, is_read).op(options.transB);
    const Dense<W> given(c, item);
    const Dense<W> found(x, item);
    const Dense<W> first = options.discrete ? left * found * right : left * found;
    const Dense<W> second = multiple(options.discrete ? found : found * right, options.sign);
    const auto factors = options.discrete ? left.norm() * right.norm() + 1 : left.norm() + right.norm();
    return judge.ratio((given - first - second).norm(), factors * found.norm() + given.norm());
  });
}

}  // namespace batchlas::verify
