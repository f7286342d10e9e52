// The product with a sparse matrix.
#include "verify/judge.hh"

namespace batchlas::verify {

Ratios sparse_product(const AnyCsr& a, const AnyMatrix& b, const AnyMatrix& c, const AnyMatrix& result,
                      const ProductOptions& options) {
  const Judge judge("sparse_product", "the result", result);
  const bool turn_a = options.transA != Transpose::NoTrans;
  const bool turn_b = options.transB != Transpose::NoTrans;
  const int64_t depth = turn_a ? a.rows : a.cols;
  judge.require("A", a.values, a.values.rows, 1);
  judge.require("B", b, turn_b ? result.cols : depth, turn_b ? depth : result.cols);
  judge.require("C", c, turn_a ? a.cols : a.rows, result.cols);
  judge.require("the result", result, c.rows, c.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const W alpha = widen<W>(options.alpha.value());
    const W beta = widen<W>(options.beta.value());
    Dense<W> exact(c.rows, c.cols);
    Dense<typename Dense<W>::Real> size(c.rows, c.cols);
    std::vector<double> terms(c.rows, 1);
    const auto add = [&](int64_t i, int64_t j, W term) {
      exact(i, j) += term;
      size(i, j) += modulus(term);
    };
    const Dense<W> right = alpha == W(0) ? Dense<W>(0, 0) : Dense<W>(b, item).op(options.transB);
    const auto* const offsets = a.row_offsets.item<int32_t>(item);
    for (int64_t row = 0; alpha != W(0) && row < a.rows; ++row) {
      for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k) {
        const int64_t col = a.column_indices.item<int32_t>(item)[k];
        const W value = widen<W>(load(a.values, k, 0, item));
        const W factor = times(alpha, options.transA == Transpose::ConjTrans ? conjugate(value) : value);
        ++terms[turn_a ? col : row];
        for (int64_t j = 0; j < c.cols; ++j) add(turn_a ? col : row, j, times(factor, right(turn_a ? row : col, j)));
      }
    }
    double most = 0;
    for (int64_t j = 0; j < c.cols; ++j) {
      for (int64_t i = 0; i < c.rows; ++i) {
        if (beta != W(0)) add(i, j, times(beta, widen<W>(load(c, i, j, item))));
        most = std::max(most, judge.ratio(modulus(widen<W>(load(result, i, j, item)) - exact(i, j)), size(i, j),
                                          std::sqrt(terms[i]), Tolerance::roundoff(c.dtype)));
      }
    }
    return most;
  });
}

}  // namespace batchlas::verify
