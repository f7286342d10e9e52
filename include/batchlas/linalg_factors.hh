// The part of linalg.hh that makes and uses factorisations.
#pragma once

#include "batchlas/linalg_request.hh"

namespace batchlas::linalg {

struct LuOptions {
  Span<int32_t> info{};
};

struct LuSolveOptions {
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};
  BatchShapes shapes{};
};

struct ChoSolveOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that holds the factor.
  Span<int32_t> info{};
  BatchShapes shapes{};
};

struct CholeskyInverseOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that holds the factor.
  Span<int32_t> info{};
};

struct TriangularOptions {
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  Diag diag = Diag::NonUnit;
  Span<int32_t> info{};
  BatchShapes shapes{};
};

/// For m x n items, Q has min(m, n) columns, or m, or none.
enum class QrMode : uint8_t { Reduced, Complete, R };

struct QrOptions {
  QrMode mode = QrMode::Reduced;
};

template <Scalar T>
struct LuResult {
  Matrix<T> factors;
  Buffer<int32_t> pivots;
};

template <Scalar T>
struct QrResult {
  Matrix<T> q;
  Matrix<T> r;
};

/// Vectors of one element.
template <Scalar T>
struct SlogdetResult {
  Vector<T> sign;
  Vector<Real<T>> logabsdet;
};

namespace erased {
Request inv(const AnyMatrix& a, const LuOptions& options);
Request cholesky_inverse(const AnyMatrix& factor, const CholeskyInverseOptions& options);
Request det(const AnyMatrix& a);
Request slogdet(const AnyMatrix& a);
Request lu_factor(const AnyMatrix& a, const LuOptions& options);
Request lu_solve(const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b,
                 const LuSolveOptions& options);
Request cho_solve(const AnyMatrix& factor, const AnyMatrix& b, const ChoSolveOptions& options);
Request solve_triangular(const AnyMatrix& a, const AnyMatrix& b, const TriangularOptions& options);
/// Its results are R and then Q.
Request qr(const AnyMatrix& a, int64_t rows_of_r, QrMode mode);
}  // namespace erased

template <Scalar T>
Event inv_into(Queue& queue, MatrixOf<T> a, MatrixView<T> inverse, const LuOptions& options = {}) {
  return erased::write(queue, erased::inv(a, options), {inverse});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> inv(Queue& queue, MatrixView<T> a, const LuOptions& options = {}) {
  return erased::compute(queue, erased::inv(a, options)).template take<Matrix<std::remove_const_t<T>>>();
}

/// The whole inverse of A, from `cholesky(A)`.
template <Scalar T>
Event cholesky_inverse_into(Queue& queue, MatrixOf<T> factor, MatrixView<T> inverse,
                            const CholeskyInverseOptions& options = {}) {
  return erased::write(queue, erased::cholesky_inverse(factor, options), {inverse});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> cholesky_inverse(Queue& queue, MatrixView<T> factor,
                                                const CholeskyInverseOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::cholesky_inverse(factor, options)).template take<Owner>();
}

/// A vector of one element for each item. A singular item is no failure, and has 0.
template <Scalar T>
Event det_into(Queue& queue, MatrixOf<T> a, VectorView<T> dets) {
  return erased::write(queue, erased::det(a), {dets});
}
template <Scalar T>
Vector<std::remove_const_t<T>> det(Queue& queue, MatrixView<T> a) {
  return erased::compute(queue, erased::det(a)).template take<Vector<std::remove_const_t<T>>>();
}

/// det / |det| and log |det|, which are 0 and −∞ for a singular item.
template <Scalar T>
Event slogdet_into(Queue& queue, MatrixOf<T> a, VectorView<T> sign, VectorView<Real<T>> logabsdet) {
  return erased::write(queue, erased::slogdet(a), {sign, logabsdet});
}
template <Scalar T>
SlogdetResult<std::remove_const_t<T>> slogdet(Queue& queue, MatrixView<T> a) {
  erased::Results results = erased::compute(queue, erased::slogdet(a));
  return {results.take<Vector<std::remove_const_t<T>>>(0), results.take<Vector<Real<T>>>(1)};
}

/// The factors and pivots of `getrf`.
template <Scalar T>
Event lu_factor_into(Queue& queue, MatrixOf<T> a, MatrixView<T> factors, Span<int32_t> pivots,
                     const LuOptions& options = {}) {
  return erased::write(queue, erased::lu_factor(a, options), {factors}, pivots);
}
template <Scalar T>
LuResult<std::remove_const_t<T>> lu_factor(Queue& queue, MatrixView<T> a, const LuOptions& options = {}) {
  erased::Results results = erased::compute(queue, erased::lu_factor(a, options));
  return {results.take<Matrix<std::remove_const_t<T>>>(0), std::move(results.integers)};
}

// In the three solves B is a batch of matrices or of vectors, and a batch of one is shared, as in `matmul`.

/// The X of op(A) X = B, from `lu_factor(A)`.
Event lu_solve_into(Queue& queue, const Dense auto& factors, Span<const int32_t> pivots, const Dense auto& b,
                    const Dense auto& x, const LuSolveOptions& options = {}) {
  return erased::write(queue, erased::lu_solve(factors, pivots, b, options), {x});
}
template <Scalar T, Dense B>
OwnerOf<B> lu_solve(Queue& queue, const LuResult<T>& lu, const B& b, const LuSolveOptions& options = {}) {
  return erased::compute(queue, erased::lu_solve(lu.factors, lu.pivots, b, options)).template take<OwnerOf<B>>();
}

/// The X of A X = B, from `cholesky(A)`.
Event cho_solve_into(Queue& queue, const Dense auto& factor, const Dense auto& b, const Dense auto& x,
                     const ChoSolveOptions& options = {}) {
  return erased::write(queue, erased::cho_solve(factor, b, options), {x});
}
template <Dense B>
OwnerOf<B> cho_solve(Queue& queue, const Dense auto& factor, const B& b, const ChoSolveOptions& options = {}) {
  return erased::compute(queue, erased::cho_solve(factor, b, options)).template take<OwnerOf<B>>();
}

/// The X of op(A) X = B for a triangle of A. An item with a zero on its diagonal fails.
Event solve_triangular_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& x,
                            const TriangularOptions& options = {}) {
  return erased::write(queue, erased::solve_triangular(a, b, options), {x});
}
template <Dense B>
OwnerOf<B> solve_triangular(Queue& queue, const Dense auto& a, const B& b, const TriangularOptions& options = {}) {
  return erased::compute(queue, erased::solve_triangular(a, b, options)).template take<OwnerOf<B>>();
}

/// A = Q R, with orthonormal columns in Q and zeros below the diagonal of R. The shapes of `q` and `r` give the mode.
template <Scalar T>
Event qr_into(Queue& queue, MatrixOf<T> a, MatrixView<std::type_identity_t<T>> q, MatrixView<T> r) {
  const QrMode mode =
      q.cols() == 0 ? QrMode::R : (r.rows() > r.cols() && q.cols() == q.rows() ? QrMode::Complete : QrMode::Reduced);
  return erased::write(queue, erased::qr(a, r.rows(), mode), {r, q});
}
template <Scalar T>
QrResult<std::remove_const_t<T>> qr(Queue& queue, MatrixView<T> a, const QrOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  const bool with_q = options.mode != QrMode::R;
  const int64_t inner = options.mode == QrMode::Complete || a.rows() < a.cols() ? a.rows() : a.cols();
  erased::Results results = erased::compute(queue, erased::qr(a, inner, options.mode));
  return {with_q ? results.take<Owner>(1) : Owner(queue, a.rows(), 0, a.batch()), results.take<Owner>(0)};
}

}  // namespace batchlas::linalg
