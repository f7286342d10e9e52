// The part of linalg.hh that makes and uses factorisations.
#pragma once

#include <concepts>

#include "batchlas/flags.hh"
#include "batchlas/matrix.hh"

namespace batchlas::linalg {

struct LuOptions {
  Span<int32_t> info{};
};

struct LuSolveOptions {
  Transpose trans = Transpose::NoTrans;
};

struct ChoSolveOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that holds the factor.
};

struct TriangularOptions {
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  Diag diag = Diag::NonUnit;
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
using batchlas::erased::Storage;

Event inv_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& inverse, const LuOptions& options);
/// With `logs`, `dets` takes the signs.
Event det_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& dets, const AnyMatrix& logs);
Event lu_factor_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& factors, Span<int32_t> pivots,
                     const LuOptions& options);
Event lu_solve_into(Queue& queue, const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b,
                    const AnyMatrix& x, const LuSolveOptions& options);
Event cho_solve_into(Queue& queue, const AnyMatrix& factor, const AnyMatrix& b, const AnyMatrix& x,
                     const ChoSolveOptions& options);
Event solve_triangular_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                            const TriangularOptions& options);
Event qr_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& q, const AnyMatrix& r);

std::pair<Storage, Storage> qr(Queue& queue, const AnyMatrix& a, const QrOptions& options);
/// Room for the X of a system, either of whose operands may be a batch of one.
Storage solution(const char* name, const Queue& queue, const AnyMatrix& a, const AnyMatrix& b);
}  // namespace erased

/// A batch of matrices or of vectors: a view or an owner.
template <class A>
concept Dense = requires(const A& a) {
  { a.erased() } -> std::convertible_to<AnyMatrix>;
  requires Scalar<std::remove_pointer_t<decltype(a.data())>>;
};

/// The `Matrix` or `Vector` that can hold the same.
template <Dense A, class T = std::remove_cvref_t<decltype(*std::declval<A>().data())>>
using OwnerOf = std::conditional_t<std::is_convertible_v<const A&, MatrixOf<T>>, Matrix<T>, Vector<T>>;

template <Scalar T>
Event inv_into(Queue& queue, MatrixOf<T> a, MatrixView<T> inverse, const LuOptions& options = {}) {
  return erased::inv_into(queue, a, inverse, options);
}
template <Scalar T>
Matrix<std::remove_const_t<T>> inv(Queue& queue, MatrixView<T> a, const LuOptions& options = {}) {
  Matrix<std::remove_const_t<T>> inverse(queue, a.rows(), a.cols(), a.batch());
  erased::inv_into(queue, a, inverse, options);
  return inverse;
}

/// A vector of one element for each item. A singular item is no failure, and has 0.
template <Scalar T>
Event det_into(Queue& queue, MatrixOf<T> a, VectorView<T> dets) {
  return erased::det_into(queue, a, dets, {});
}
template <Scalar T>
Vector<std::remove_const_t<T>> det(Queue& queue, MatrixView<T> a) {
  Vector<std::remove_const_t<T>> dets(queue, 1, a.batch());
  erased::det_into(queue, a, dets, {});
  return dets;
}

/// det / |det| and log |det|, which are 0 and −∞ for a singular item.
template <Scalar T>
Event slogdet_into(Queue& queue, MatrixOf<T> a, VectorView<T> sign, VectorView<Real<T>> logabsdet) {
  return erased::det_into(queue, a, sign, logabsdet);
}
template <Scalar T>
SlogdetResult<std::remove_const_t<T>> slogdet(Queue& queue, MatrixView<T> a) {
  SlogdetResult<std::remove_const_t<T>> result{Vector<std::remove_const_t<T>>(queue, 1, a.batch()),
                                               Vector<Real<T>>(queue, 1, a.batch())};
  erased::det_into(queue, a, result.sign, result.logabsdet);
  return result;
}

/// The factors and pivots of `getrf`.
template <Scalar T>
Event lu_factor_into(Queue& queue, MatrixOf<T> a, MatrixView<T> factors, Span<int32_t> pivots,
                     const LuOptions& options = {}) {
  return erased::lu_factor_into(queue, a, factors, pivots, options);
}
template <Scalar T>
LuResult<std::remove_const_t<T>> lu_factor(Queue& queue, MatrixView<T> a, const LuOptions& options = {}) {
  LuResult<std::remove_const_t<T>> result{
      Matrix<std::remove_const_t<T>>(queue, a.rows(), a.cols(), a.batch()),
      Buffer<int32_t>(queue, (a.rows() < a.cols() ? a.rows() : a.cols()) * a.batch())};
  erased::lu_factor_into(queue, a, result.factors, result.pivots, options);
  return result;
}

// In the three solves B is a batch of matrices or of vectors, and a batch of one is shared, as in `matmul`.

/// The X of op(A) X = B, from `lu_factor(A)`.
Event lu_solve_into(Queue& queue, const Dense auto& factors, Span<const int32_t> pivots, const Dense auto& b,
                    const Dense auto& x, const LuSolveOptions& options = {}) {
  return erased::lu_solve_into(queue, factors, pivots, b, x, options);
}
template <Scalar T, Dense B>
OwnerOf<B> lu_solve(Queue& queue, const LuResult<T>& lu, const B& b, const LuSolveOptions& options = {}) {
  OwnerOf<B> x(erased::solution("lu_solve", queue, lu.factors, b));
  erased::lu_solve_into(queue, lu.factors, lu.pivots, b, x, options);
  return x;
}

/// The X of A X = B, from `cholesky(A)`.
Event cho_solve_into(Queue& queue, const Dense auto& factor, const Dense auto& b, const Dense auto& x,
                     const ChoSolveOptions& options = {}) {
  return erased::cho_solve_into(queue, factor, b, x, options);
}
template <Dense B>
OwnerOf<B> cho_solve(Queue& queue, const Dense auto& factor, const B& b, const ChoSolveOptions& options = {}) {
  OwnerOf<B> x(erased::solution("cho_solve", queue, factor, b));
  erased::cho_solve_into(queue, factor, b, x, options);
  return x;
}

/// The X of op(A) X = B for a triangle of A. As in `trsm`, a zero on the diagonal gives infinities or NaN.
Event solve_triangular_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& x,
                            const TriangularOptions& options = {}) {
  return erased::solve_triangular_into(queue, a, b, x, options);
}
template <Dense B>
OwnerOf<B> solve_triangular(Queue& queue, const Dense auto& a, const B& b, const TriangularOptions& options = {}) {
  OwnerOf<B> x(erased::solution("solve_triangular", queue, a, b));
  erased::solve_triangular_into(queue, a, b, x, options);
  return x;
}

/// A = Q R, with orthonormal columns in Q and zeros below the diagonal of R. The shapes of `q` and `r` give the mode.
template <Scalar T>
Event qr_into(Queue& queue, MatrixOf<T> a, MatrixView<std::type_identity_t<T>> q, MatrixView<T> r) {
  return erased::qr_into(queue, a, q, r);
}
template <Scalar T>
QrResult<std::remove_const_t<T>> qr(Queue& queue, MatrixView<T> a, const QrOptions& options = {}) {
  auto [q, r] = erased::qr(queue, a, options);
  return {Matrix<std::remove_const_t<T>>(std::move(q)), Matrix<std::remove_const_t<T>>(std::move(r))};
}

}  // namespace batchlas::linalg
