// Linear algebra that returns values and leaves its inputs alone. Nothing here waits: a failed item's results are NaN,
// and `info`, if given, says why. Results are ordinary containers, which any queue may use; temporaries are in the
// queue's arena. Each `_into` form writes to the caller's memory instead.
#pragma once

#include "batchlas/linalg_banded.hh"
#include "batchlas/linalg_eig.hh"
#include "batchlas/linalg_factors.hh"
#include "batchlas/linalg_functions.hh"
#include "batchlas/linalg_pivoted.hh"
#include "batchlas/linalg_schur.hh"
#include "batchlas/linalg_spectra.hh"

namespace batchlas::linalg {

struct MatmulOptions {
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  Precision precision = Precision::Exact;
  BatchShapes shapes{};
};

struct CholeskyOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that is read, and that holds the factor.
  Span<int32_t> info{};
};

struct SolveOptions {
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};
  bool positive_definite = false;  ///< Solves by Cholesky's method, from the triangle `uplo`.
  Uplo uplo = Uplo::Lower;
  BatchShapes shapes{};
};

namespace erased {
Request matmul(const AnyMatrix& a, const AnyMatrix& b, const MatmulOptions& options);
Request cholesky(const AnyMatrix& a, const CholeskyOptions& options);
Request solve(const AnyMatrix& a, const AnyMatrix& b, const SolveOptions& options);
/// alpha A combined with beta B, entry by entry.
Request combine(Combine how, Number alpha, const AnyMatrix& a, Number beta, const AnyMatrix& b,
                const BatchShapes& shapes = {});
}  // namespace erased

/// op(A) op(B). A batch of one is shared by all items of the other operand.
template <Scalar T>
Matrix<std::remove_const_t<T>> matmul(Queue& queue, MatrixView<T> a, MatrixOf<T> b, const MatmulOptions& options = {}) {
  return erased::compute(queue, erased::matmul(a, b, options)).template take<Matrix<std::remove_const_t<T>>>();
}
template <Scalar T>
Event matmul_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const MatmulOptions& options = {}) {
  return erased::write(queue, erased::matmul(a, b, options), {c});
}

/// The L of A = L Lᴴ, or the U of A = Uᴴ U, with zeros in the other triangle.
template <Scalar T>
Matrix<std::remove_const_t<T>> cholesky(Queue& queue, MatrixView<T> a, const CholeskyOptions& options = {}) {
  return erased::compute(queue, erased::cholesky(a, options)).template take<Matrix<std::remove_const_t<T>>>();
}
template <Scalar T>
Event cholesky_into(Queue& queue, MatrixOf<T> a, MatrixView<T> factor, const CholeskyOptions& options = {}) {
  return erased::write(queue, erased::cholesky(a, options), {factor});
}

/// The X of op(A) X = B, where B is a batch of matrices or of vectors. A batch of one is shared, as in `matmul`.
template <Scalar T>
Matrix<std::remove_const_t<T>> solve(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const SolveOptions& options = {}) {
  return erased::compute(queue, erased::solve(a, b, options)).template take<Matrix<std::remove_const_t<T>>>();
}
template <Scalar T>
Vector<std::remove_const_t<T>> solve(Queue& queue, MatrixOf<T> a, VectorView<T> b, const SolveOptions& options = {}) {
  return erased::compute(queue, erased::solve(a, b, options)).template take<Vector<std::remove_const_t<T>>>();
}
template <Scalar T>
Event solve_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> x, const SolveOptions& options = {}) {
  return erased::write(queue, erased::solve(a, b, options), {x});
}
template <Scalar T>
Event solve_into(Queue& queue, MatrixOf<T> a, VectorOf<T> b, VectorView<T> x, const SolveOptions& options = {}) {
  return erased::write(queue, erased::solve(a, b, options), {x});
}

// Entry by entry, on operands of one shape and type. A batch of one is shared, as in `matmul`, and the result of an
// `_into` form may be either operand.

/// A + B.
template <Dense A>
OwnerOf<A> add(Queue& queue, const A& a, const Dense auto& b, const BatchShapes& shapes = {}) {
  return erased::compute(queue, erased::combine(Combine::Add, 1, a, 1, b, shapes)).template take<OwnerOf<A>>();
}
Event add_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c,
               const BatchShapes& shapes = {}) {
  return erased::write(queue, erased::combine(Combine::Add, 1, a, 1, b, shapes), {c});
}

/// A − B.
template <Dense A>
OwnerOf<A> subtract(Queue& queue, const A& a, const Dense auto& b, const BatchShapes& shapes = {}) {
  return erased::compute(queue, erased::combine(Combine::Add, 1, a, -1, b, shapes)).template take<OwnerOf<A>>();
}
Event subtract_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c,
                    const BatchShapes& shapes = {}) {
  return erased::write(queue, erased::combine(Combine::Add, 1, a, -1, b, shapes), {c});
}

/// Each entry of A times that of B.
template <Dense A>
OwnerOf<A> multiply(Queue& queue, const A& a, const Dense auto& b, const BatchShapes& shapes = {}) {
  return erased::compute(queue, erased::combine(Combine::Multiply, 1, a, 1, b, shapes)).template take<OwnerOf<A>>();
}
Event multiply_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c,
                    const BatchShapes& shapes = {}) {
  return erased::write(queue, erased::combine(Combine::Multiply, 1, a, 1, b, shapes), {c});
}

/// Each entry of A over that of B.
template <Dense A>
OwnerOf<A> divide(Queue& queue, const A& a, const Dense auto& b, const BatchShapes& shapes = {}) {
  return erased::compute(queue, erased::combine(Combine::Divide, 1, a, 1, b, shapes)).template take<OwnerOf<A>>();
}
Event divide_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& c,
                  const BatchShapes& shapes = {}) {
  return erased::write(queue, erased::combine(Combine::Divide, 1, a, 1, b, shapes), {c});
}

/// alpha A, which is 0 whatever A holds if alpha is.
template <Dense A>
OwnerOf<A> scale(Queue& queue, Number alpha, const A& a) {
  return erased::compute(queue, erased::combine(Combine::Add, alpha, a, 0, a)).template take<OwnerOf<A>>();
}
Event scale_into(Queue& queue, Number alpha, const Dense auto& a, const Dense auto& c) {
  return erased::write(queue, erased::combine(Combine::Add, alpha, a, 0, a), {c});
}

/// alpha A + beta B. An operand whose factor is 0 is not read.
template <Dense A>
OwnerOf<A> axpby(Queue& queue, Number alpha, const A& a, Number beta, const Dense auto& b,
                 const BatchShapes& shapes = {}) {
  return erased::compute(queue, erased::combine(Combine::Add, alpha, a, beta, b, shapes)).template take<OwnerOf<A>>();
}
Event axpby_into(Queue& queue, Number alpha, const Dense auto& a, Number beta, const Dense auto& b, const Dense auto& c,
                 const BatchShapes& shapes = {}) {
  return erased::write(queue, erased::combine(Combine::Add, alpha, a, beta, b, shapes), {c});
}

}  // namespace batchlas::linalg
