// The product with a sparse matrix, incomplete factors, and solutions.
#include <map>

#include "batchlas/verify_sparse.hh"
#include "verify/judge.hh"

namespace batchlas::verify {
namespace {

/// Calls `visit(column, value)` for each entry of a row.
template <class W>
void for_each_entry(const AnyCsr& a, int64_t item, int64_t row, const auto& visit) {
  const auto* const offsets = a.row_offsets.item<int32_t>(item);
  for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k)
    visit(int64_t{a.column_indices.item<int32_t>(item)[k]}, widen<W>(load(a.values, k, 0, item)));
}

/// Calls `visit(column, term)` for each term of a row of L U.
template <class W>
void for_each_term(const AnyCsr& factors, int64_t item, int64_t row, const auto& visit) {
  for_each_entry<W>(factors, item, row, [&](int64_t middle, W left) {
    if (middle >= row) return visit(middle, left);
    for_each_entry<W>(factors, item, middle, [&](int64_t col, W right) {
      if (col >= middle) visit(col, times(left, right));
    });
  });
}

/// A sum, with what bounds its rounding.
template <class W>
struct Sum {
  W value{};
  typename Dense<W>::Real size = 0;
  double terms = 0;

  void add(W term) {
    value += term;
    size += modulus(term);
    ++terms;
  }
};

}  // namespace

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
    for (int64_t row = 0; alpha != W(0) && row < a.rows; ++row) {
      for_each_entry<W>(a, item, row, [&](int64_t col, W value) {
        const W factor = times(alpha, options.transA == Transpose::ConjTrans ? conjugate(value) : value);
        ++terms[turn_a ? col : row];
        for (int64_t j = 0; j < c.cols; ++j) add(turn_a ? col : row, j, times(factor, right(turn_a ? row : col, j)));
      });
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

Ratios incomplete_lu(const AnyCsr& a, const AnyCsr& factors) {
  const Judge judge("incomplete_lu", "A", a.values);
  judge.require("the factors", factors.values, factors.values.rows, 1);
  judge.require("the factors' row offsets", factors.row_offsets, a.rows + 1, 1, DType::I32);
  return judge.each([&]<class W>(W, int64_t item) {
    double most = 0;
    for (int64_t row = 0; row < a.rows; ++row) {
      std::map<int64_t, Sum<W>> sums;
      for_each_entry<W>(factors, item, row, [&](int64_t col, W) { sums[col] = {}; });
      const std::size_t count = sums.size();
      for_each_term<W>(factors, item, row, [&](int64_t col, W term) {
        if (sums.contains(col)) sums[col].add(term);
      });
      for_each_entry<W>(a, item, row, [&](int64_t col, W value) { sums[col].add(-value); });
      if (sums.size() != count) return failed;
      typename Dense<W>::Real error = 0;
      typename Dense<W>::Real size = 0;
      for (const auto& [col, sum] : sums) {
        error = larger(error, modulus(sum.value));
        size = larger(size, sum.size);
      }
      most = std::max(most, judge.ratio(error, size, std::sqrt(count), Tolerance::roundoff(a.values.dtype)));
    }
    return most;
  });
}

Ratios incomplete_solve(const AnyCsr& factors, const AnyMatrix& b, const AnyMatrix& x) {
  const Judge judge("incomplete_solve", "X", x);
  judge.require("the factors", factors.values, factors.values.rows, 1);
  judge.require("B", b, factors.rows, x.cols);
  judge.require("X", x, b.rows, b.cols);
  return judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> solution(x, item);
    double most = 0;
    for (int64_t i = 0; i < x.rows; ++i) {
      std::vector<Sum<W>> sums(x.cols);
      for_each_term<W>(factors, item, i, [&](int64_t col, W term) {
        for (int64_t j = 0; j < x.cols; ++j) sums[j].add(times(term, solution(col, j)));
      });
      for (int64_t j = 0; j < x.cols; ++j) {
        const auto error = modulus(sums[j].value - widen<W>(load(b, i, j, item)));
        most = std::max(most, judge.ratio(error, sums[j].size, std::sqrt(sums[j].terms), Tolerance::roundoff(x.dtype)));
      }
    }
    return most;
  });
}

Ratios sparse_solution(const AnyCsr& a, const AnyMatrix& b, const AnyMatrix& x, const AnyMatrix& residuals) {
  const Judge judge("sparse_solution", "x", x);
  judge.require("A", a.values, a.values.rows, 1);
  judge.require("b", b, a.rows, 1);
  judge.require("x", x, a.cols, 1);
  if (residuals.given()) judge.require("the residuals", residuals, 1, 1, real_type(x.dtype));
  return judge.each([&]<class W>(W, int64_t item) {
    long double error = 0;
    long double size = 0;
    for (int64_t row = 0; row < a.rows; ++row) {
      Sum<W> sum;
      sum.add(widen<W>(load(b, row, 0, item)));
      for_each_entry<W>(a, item, row,
                        [&](int64_t col, W value) { sum.add(-times(value, widen<W>(load(x, col, 0, item)))); });
      error = std::hypot(error, modulus(sum.value));
      size = std::hypot(size, sum.size);
    }
    if (residuals.given()) error = larger(error, std::abs(error - load(residuals, 0, 0, item).real()));
    return judge.ratio(error, size, 1, Tolerance::roundoff(x.dtype));
  });
}

}  // namespace batchlas::verify
