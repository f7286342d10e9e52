// One item in a precision and range beyond its type's, and the little arithmetic that judging it takes.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

#include "batchlas/flags.hh"
#include "verify/elements.hh"

namespace batchlas::verify {

template <class W>
inline constexpr bool is_real = std::is_floating_point_v<W>;

template <class W>
W conjugate(W x) {
  if constexpr (is_real<W>) {
    return x;
  } else {
    return std::conj(x);
  }
}

/// Squares cannot overflow in the wider type.
template <class W>
auto modulus(W x) {
  if constexpr (is_real<W>) {
    return std::abs(x);
  } else {
    return std::sqrt(x.real() * x.real() + x.imag() * x.imag());
  }
}

template <class W>
W widen(std::complex<double> x) {
  if constexpr (is_real<W>) {
    return x.real();
  } else {
    return W(x);
  }
}

/// The standard product is several times slower, because it mends infinities.
template <class W>
W times(const W& a, const W& b) {
  if constexpr (is_real<W>) {
    return a * b;
  } else {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
}

/// The larger of the two, or NaN if either is.
template <class R>
R larger(R a, R b) {
  return std::isnan(a) || a > b ? a : b;
}

template <class W>
class Dense {
 public:
  using Real = decltype(modulus(W{}));

  Dense(int64_t rows, int64_t cols) : rows_(rows), cols_(cols), elements_(rows * cols) {}

  /// The elements (i, j) of an item for which `wanted(i, j)`, and zeros. The others are not read.
  Dense(const AnyMatrix& a, int64_t item, auto wanted) : Dense(a.rows, a.cols) {
    for (int64_t j = 0; j < cols_; ++j) {
      for (int64_t i = 0; i < rows_; ++i) {
        if (wanted(i, j)) (*this)(i, j) = widen<W>(load(a, i, j, item));
      }
    }
  }

  Dense(const AnyMatrix& a, int64_t item) : Dense(a, item, [](int64_t, int64_t) { return true; }) {}

  int64_t rows() const { return rows_; }
  int64_t cols() const { return cols_; }
  W& operator()(int64_t i, int64_t j) { return elements_[i + j * rows_]; }
  const W& operator()(int64_t i, int64_t j) const { return elements_[i + j * rows_]; }

  Real column_norm(int64_t j) const {
    Real sum = 0;
    for (int64_t i = 0; i < rows_; ++i) sum += modulus((*this)(i, j));
    return sum;
  }

  Real norm() const {
    Real most = 0;
    for (int64_t j = 0; j < cols_; ++j) most = larger(most, column_norm(j));
    return most;
  }

  /// About `count` columns from the first to the last; all of them for 0.
  Dense sampled(int64_t count) const {
    if (count <= 1 || count >= cols_) return *this;
    Dense result(rows_, count);
    for (int64_t j = 0; j < count; ++j)
      std::copy_n(elements_.begin() + j * (cols_ - 1) / (count - 1) * rows_, rows_,
                  result.elements_.begin() + j * rows_);
    return result;
  }

  static Dense identity(int64_t rows, int64_t cols) {
    Dense result(rows, cols);
    for (int64_t k = 0; k < std::min(rows, cols); ++k) result(k, k) = 1;
    return result;
  }

  void exchange_rows(int64_t first, int64_t second) {
    for (int64_t j = 0; j < cols_; ++j) std::swap((*this)(first, j), (*this)(second, j));
  }

  Dense op(Transpose trans) const {
    if (trans == Transpose::NoTrans) return *this;
    Dense result(cols_, rows_);
    for (int64_t j = 0; j < cols_; ++j) {
      for (int64_t i = 0; i < rows_; ++i) {
        result(j, i) = trans == Transpose::ConjTrans ? conjugate((*this)(i, j)) : (*this)(i, j);
      }
    }
    return result;
  }

  Dense adjoint() const { return op(Transpose::ConjTrans); }

  friend Dense operator-(Dense a, const Dense& b) {
    for (std::size_t index = 0; index < a.elements_.size(); ++index) a.elements_[index] -= b.elements_[index];
    return a;
  }

  friend Dense operator*(const Dense& a, const Dense& b) {
    const Dense rows = a.op(Transpose::Trans);
    Dense result(a.rows_, b.cols_);
    for (int64_t j = 0; j < b.cols_; ++j) {
      for (int64_t i = 0; i < a.rows_; ++i) {
        W sum = 0;
        for (int64_t k = 0; k < a.cols_; ++k) sum += times(rows(k, i), b(k, j));
        result(i, j) = sum;
      }
    }
    return result;
  }

 private:
  int64_t rows_;
  int64_t cols_;
  std::vector<W> elements_;
};

/// The `uplo` triangle of an item, and zeros.
template <class W>
Dense<W> triangular(const AnyMatrix& a, int64_t item, Uplo uplo) {
  return {a, item, [=](int64_t i, int64_t j) { return uplo == Uplo::Lower ? i >= j : i <= j; }};
}

/// The Hermitian matrix that the `uplo` triangle of an item stands for.
template <class W>
Dense<W> hermitian(const AnyMatrix& a, int64_t item, Uplo uplo) {
  Dense<W> full = triangular<W>(a, item, uplo);
  for (int64_t j = 0; j < a.cols; ++j) {
    full(j, j) = std::real(full(j, j));
    for (int64_t i = j + 1; i < a.rows; ++i) {
      full(i, j) += conjugate(full(j, i));
      full(j, i) = conjugate(full(i, j));
    }
  }
  return full;
}

}  // namespace batchlas::verify
