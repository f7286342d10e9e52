// Eigenvalues and singular values in the wider type: Householder reflections, and then bisection by Sturm's count.
#pragma once

#include <limits>

#include "verify/dense.hh"

namespace batchlas::verify {

/// A real symmetric tridiagonal matrix.
template <class R>
class Sturm {
 public:
  /// Appends a row, with the square of its entry left of the diagonal.
  void add(R diagonal, R left_squared) { rows_.push_back({diagonal, left_squared}); }

  /// The eigenvalue of this rank, to within `radius` / 2^`halvings`, if all of them lie within `radius` of zero.
  R eigenvalue(int64_t rank, R radius, int halvings) const {
    R middle = 0;
    for (int step = 0; step < halvings; ++step) {
      radius /= 2;
      middle += count_below(middle) > rank ? -radius : radius;
    }
    return middle;
  }

 private:
  struct Row {
    R diagonal;
    R left_squared;
  };

  int64_t count_below(R shift) const {
    int64_t count = 0;
    R pivot = 1;
    for (const Row& row : rows_) {
      pivot = row.diagonal - shift - row.left_squared / pivot;
      if (pivot == 0) pivot = std::numeric_limits<R>::min();
      count += pivot < 0 ? 1 : 0;
    }
    return count;
  }

  std::vector<Row> rows_;
};

/// I − tau v vᴴ, which clears all but the first of some entries, and takes their place.
template <class W>
struct Clearing {
  using R = Dense<W>::Real;

  R square = 0;  ///< Of the length of the entries.
  R tau = 0;     ///< 0 if there is nothing to clear.

  Clearing(W* v, int64_t count) {
    for (int64_t i = 1; i < count; ++i) square += std::norm(v[i]);
    const bool needed = square > std::numeric_limits<R>::min();
    if (count > 0) square += std::norm(v[0]);
    if (!needed) return;
    const R length = std::sqrt(square);
    const R head = modulus(v[0]);
    tau = 1 / (length * (length + head));
    v[0] += head > length * std::numeric_limits<R>::epsilon() ? v[0] * (length / head) : W(length);
  }
};

/// Has the eigenvalues of the Hermitian matrix `a`.
template <class W, class R = Dense<W>::Real>
Sturm<R> tridiagonalised(Dense<W> a) {
  const int64_t n = a.rows();
  Sturm<R> reduced;
  R square = 0;
  for (int64_t k = 0; k < n; ++k) {
    reduced.add(std::real(a(k, k)), square);
    W* const v = &a(0, k);
    const Clearing<W> clearing(v + k + 1, n - k - 1);
    square = clearing.square;
    if (clearing.tau == 0) continue;
    std::vector<W> p(n);
    R along = 0;
    for (int64_t j = k + 1; j < n; ++j) {
      for (int64_t i = k + 1; i < n; ++i) p[j] += times(conjugate(a(i, j)), v[i]);
      p[j] *= clearing.tau;
      along += std::real(conjugate(v[j]) * p[j]);
    }
    for (int64_t j = k + 1; j < n; ++j) p[j] -= clearing.tau * along / 2 * v[j];
    for (int64_t j = k + 1; j < n; ++j) {
      for (int64_t i = k + 1; i < n; ++i) a(i, j) -= times(v[i], conjugate(p[j])) + times(p[i], conjugate(v[j]));
    }
  }
  return reduced;
}

/// Has the singular values of `a` and their negatives, and is of twice their number in order.
template <class W, class R = Dense<W>::Real>
Sturm<R> bidiagonalised(Dense<W> a) {
  if (a.rows() < a.cols()) a = a.op(Transpose::Trans);
  Sturm<R> reduced;
  reduced.add(0, 0);
  // Each step clears the first column, and goes on with the transpose of the others.
  for (int64_t steps = 2 * a.cols() - 1; steps > 0; --steps) {
    W* const v = &a(0, 0);
    const Clearing<W> clearing(v, a.rows());
    reduced.add(0, clearing.square);
    Dense<W> rest(a.cols() - 1, a.rows());
    for (int64_t j = 1; j < a.cols(); ++j) {
      W weight = 0;
      for (int64_t i = 0; clearing.tau != 0 && i < a.rows(); ++i) weight += times(conjugate(v[i]), a(i, j));
      weight *= clearing.tau;
      for (int64_t i = 0; i < a.rows(); ++i) rest(j - 1, i) = a(i, j) - times(v[i], weight);
    }
    a = std::move(rest);
  }
  return reduced;
}

/// The singular value that has `rank` larger ones; 0 if `a` is empty.
template <class W>
long double singular_value(const Dense<W>& a, int64_t rank) {
  const int64_t count = std::min(a.rows(), a.cols());
  return count == 0 ? 0
                    : bidiagonalised(a).eigenvalue(2 * count - 1 - rank, std::max(a.norm(), a.adjoint().norm()), 64);
}

}  // namespace batchlas::verify
