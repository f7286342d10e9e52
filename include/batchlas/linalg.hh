// Linear algebra that returns values and leaves its inputs alone. Nothing here waits: a failed item's results are NaN,
// and `info`, if given, says why in the codes of the op underneath. Results are ordinary containers, which any queue
// may use; temporaries are freed in stream order. Each `_into` form writes to the caller's memory instead.
#pragma once

#include "batchlas/linalg_factors.hh"
#include "batchlas/linalg_spectra.hh"

namespace batchlas::linalg {

struct MatmulOptions {
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  Precision precision = Precision::Exact;
};

struct CholeskyOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that is read, and that holds the factor.
  Span<int32_t> info{};
};

struct SolveOptions {
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};
};

namespace erased {
Event matmul_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                  const MatmulOptions& options);
Event cholesky_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& factor, const CholeskyOptions& options);
Event solve_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, const SolveOptions& options);

Storage matmul(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const MatmulOptions& options);
Storage cholesky(Queue& queue, const AnyMatrix& a, const CholeskyOptions& options);
Storage solve(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const SolveOptions& options);

/// alpha A combined with beta B, entry by entry.
Event combine_into(Queue& queue, Combine how, Number alpha, const AnyMatrix& a, Number beta, const AnyMatrix& b,
                   const AnyMatrix& c);
Storage combine(Queue& queue, Combine how, Number alpha, const AnyMatrix& a, Number beta, const AnyMatrix& b);
}  // namespace erased

/// op(A) op(B). A batch of one is shared by all items of the other operand.
template <Scalar T>
Matrix<std::remove_const_t<T>> matmul(Queue& queue, MatrixView<T> a, MatrixOf<T> b, const MatmulOptions& options = {}) {
  return Matrix<std::remove_const_t<T>>(erased::matmul(queue, a, b, options));
}
template <Scalar T>
Event matmul_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const MatmulOptions& options = {}) {
  return erased::matmul_into(queue, a, b, c, options);
}

/// The L of A = L Lᴴ, or the U of A = Uᴴ U, with zeros in the other triangle.
template <Scalar T>
Matrix<std::remove_const_t<T>> cholesky(Queue& queue, MatrixView<T> a, const CholeskyOptions& options = {}) {
  return Matrix<std::remove_const_t<T>>(erased::cholesky(queue, a, options));
}
template <Scalar T>
Event cholesky_into(Queue& queue, MatrixOf<T> a, MatrixView<T> factor, const CholeskyOptions& options = {}) {
  return erased::cholesky_into(queue, a, factor, options);
}

/// The X of op(A) X = B, where B is a batch of matrices or of vectors. A batch of one is shared, as in `matmul`.
template <Scalar T>
Matrix<std::remove_const_t<T>> solve(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const SolveOptions& options = {}) {
  return Matrix<std::remove_const_t<T>>(erased::solve(queue, a, b, options));
}
template <Scalar T>
Vector<std::remove_const_t<T>> solve(Queue& queue, MatrixOf<T> a, VectorView<T> b, const SolveOptions& options = {}) {
  return Vector<std::remove_const_t<T>>(erased::solve(queue, a, b, options));
}
template <Scalar T>
Event solve_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> x, const SolveOptions& options = {}) {
  return erased::solve_into(queue, a, b, x, options);
}
template <Scalar T>
Event solve_into(Queue& queue, MatrixOf<T> a, VectorOf<T> b, VectorView<T> x, const SolveOptions& options = {}) {
  return erased::solve_into(queue, a, b, x, options);
}

// Entry by entry, on operands of one shape and type. A batch of one is shared, as in `matmul`, and the result of an
// `_into` form may be either operand.

/// A + B.
template <Dense A>
OwnerOf<A> add(Queue& queue, const A& a, const Dense auto& b) {
  return OwnerOf<A>(erased::combine(queue, Combine::Add, 1, a, 1, b));
}
Event add_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c) {
  return erased::combine_into(queue, Combine::Add, 1, a, 1, b, c);
}

/// A − B.
template <Dense A>
OwnerOf<A> subtract(Queue& queue, const A& a, const Dense auto& b) {
  return OwnerOf<A>(erased::combine(queue, Combine::Add, 1, a, -1, b));
}
Event subtract_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c) {
  return erased::combine_into(queue, Combine::Add, 1, a, -1, b, c);
}

/// Each entry of A times that of B.
template <Dense A>
OwnerOf<A> multiply(Queue& queue, const A& a, const Dense auto& b) {
  return OwnerOf<A>(erased::combine(queue, Combine::Multiply, 1, a, 1, b));
}
Event multiply_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c) {
  return erased::combine_into(queue, Combine::Multiply, 1, a, 1, b, c);
}

/// Each entry of A over that of B.
template <Dense A>
OwnerOf<A> divide(Queue& queue, const A& a, const Dense auto& b) {
  return OwnerOf<A>(erased::combine(queue, Combine::Divide, 1, a, 1, b));
}
Event divide_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c) {
  return erased::combine_into(queue, Combine::Divide, 1, a, 1, b, c);
}

/// alpha A, which is 0 whatever A holds if alpha is.
template <Dense A>
OwnerOf<A> scale(Queue& queue, Number alpha, const A& a) {
  return OwnerOf<A>(erased::combine(queue, Combine::Add, alpha, a, 0, a));
}
Event scale_into(Queue& queue, Number alpha, const Dense auto& a, const Dense auto& c) {
  return erased::combine_into(queue, Combine::Add, alpha, a, 0, a, c);
}

/// alpha A + beta B. An operand whose factor is 0 is not read.
template <Dense A>
OwnerOf<A> axpby(Queue& queue, Number alpha, const A& a, Number beta, const Dense auto& b) {
  return OwnerOf<A>(erased::combine(queue, Combine::Add, alpha, a, beta, b));
}
Event axpby_into(Queue& queue, Number alpha, const Dense auto& a, Number beta, const Dense auto& b,
                 const Dense auto& c) {
  return erased::combine_into(queue, Combine::Add, alpha, a, beta, b, c);
}

}  // namespace batchlas::linalg
