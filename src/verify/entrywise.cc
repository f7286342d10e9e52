// Entrywise arithmetic, and norms.
#include "verify/judge.hh"
#include "verify/sturm.hh"

namespace batchlas::verify {

Ratios entrywise(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& result, const EntrywiseOptions& options) {
  const Judge judge("entrywise", "the result", result);
  const AnyMatrix turned = options.transA == Transpose::NoTrans ? a : a.transposed();
  judge.require("op(A)", turned, result.rows, result.cols);
  judge.require("B", b, result.rows, result.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    using Real = typename Dense<W>::Real;
    const W alpha = widen<W>(options.alpha.value()) / Real(options.divisor);
    const W beta = widen<W>(options.beta.value());
    const auto term = [&](const AnyMatrix& matrix, W factor, bool conjugated, int64_t i, int64_t j) {
      if (factor == W{} && options.combine == Combine::Add) return W{};
      const W value = widen<W>(load(matrix, i, j, item));
      return times(factor, conjugated ? conjugate(value) : value);
    };
    double most = 0;
    for (int64_t j = 0; j < result.cols; ++j) {
      const int64_t end = options.portion == Portion::Upper ? std::min(j + 1, result.rows) : result.rows;
      for (int64_t i = options.portion == Portion::Lower ? j : 0; i < end; ++i) {
        const W x = term(turned, alpha, options.transA == Transpose::ConjTrans, i, j);
        const W y = term(b, beta, false, i, j);
        const W found = widen<W>(load(result, i, j, item));
        const bool adds = options.combine == Combine::Add;
        const W exact = adds ? x + y : (options.combine == Combine::Multiply ? times(x, y) : x / y);
        // A quotient by 0 has no value to be near to.
        if (options.combine == Combine::Divide && y == W{} && !std::isfinite(modulus(found))) continue;
        const Real size = adds ? modulus(x) + modulus(y) : modulus(exact);
        most = std::max(most, judge.ratio(modulus(exact - found), size, 1, Tolerance::roundoff(result.dtype)));
      }
    }
    return most;
  });
}

Ratios norms(const AnyMatrix& a, const AnyMatrix& norms, Norm kind) {
  const Judge judge("norms", "A", a);
  judge.require("the norms", norms, 1, 1, real_type(a.dtype));
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> entries(kind == Norm::Inf ? a.transposed() : a, item);
    if (kind == Norm::Spectral) {
      const long double exact = singular_value(entries, 0);
      return judge.ratio(std::abs(exact - load(norms, 0, 0, item).real()), exact);
    }
    typename Dense<W>::Real squares = 0;
    typename Dense<W>::Real largest = 0;
    for (int64_t at = 0; at < a.rows * a.cols; ++at) {
      const auto size = modulus(entries(at, 0));
      squares += size * size;
      largest = larger(largest, size);
    }
    const auto exact = kind == Norm::Frobenius ? std::sqrt(squares) : (kind == Norm::Max ? largest : entries.norm());
    const double terms = std::sqrt(static_cast<double>(std::max(a.rows, a.cols)));
    return judge.ratio(std::abs(exact - load(norms, 0, 0, item).real()), exact, terms, Tolerance::roundoff(a.dtype));
  });
}

}  // namespace batchlas::verify
