// The part of linalg.hh for functions of general matrices, and for matrix equations.
#pragma once

#include "batchlas/linalg_request.hh"

namespace batchlas::linalg {

struct MatrixFunctionOptions {
  /// Per item: 0, -1 for input that is not finite, -2 on overflow, 1 if the item or the equation is singular, 2 if the
  /// result is not real but its type is, or 3 if a Schur form did not converge.
  Span<int32_t> info{};
};

namespace erased {
Request expm(const AnyMatrix& a, const MatrixFunctionOptions& options);
/// The result has the type `result`, which is that of A or the complex one of the same precision.
Request sqrtm(const AnyMatrix& a, DType result, const MatrixFunctionOptions& options);
Request logm(const AnyMatrix& a, DType result, const MatrixFunctionOptions& options);
Request solve_sylvester(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& q,
                        const MatrixFunctionOptions& options);
Request solve_continuous_lyapunov(const AnyMatrix& a, const AnyMatrix& q, const MatrixFunctionOptions& options);
Request solve_discrete_lyapunov(const AnyMatrix& a, const AnyMatrix& q, const MatrixFunctionOptions& options);
}  // namespace erased

template <Scalar T>
Event expm_into(Queue& queue, MatrixOf<T> a, MatrixView<T> exponential, const MatrixFunctionOptions& options = {}) {
  return erased::write(queue, erased::expm(a, options), {exponential});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> expm(Queue& queue, MatrixView<T> a, const MatrixFunctionOptions& options = {}) {
  return erased::compute(queue, erased::expm(a, options)).template take<Matrix<std::remove_const_t<T>>>();
}

/// The principal square root. That of a real item with a negative eigenvalue is complex, so the item fails unless it is
/// written into a complex `root`.
template <Scalar T, Scalar U>
Event sqrtm_into(Queue& queue, MatrixView<T> a, MatrixView<U> root, const MatrixFunctionOptions& options = {}) {
  return erased::write(queue, erased::sqrtm(a, root.erased().dtype, options), {root});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> sqrtm(Queue& queue, MatrixView<T> a, const MatrixFunctionOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::sqrtm(a, a.erased().dtype, options)).template take<Owner>();
}

/// The principal logarithm, with the same rule for negative eigenvalues.
template <Scalar T, Scalar U>
Event logm_into(Queue& queue, MatrixView<T> a, MatrixView<U> logarithm, const MatrixFunctionOptions& options = {}) {
  return erased::write(queue, erased::logm(a, logarithm.erased().dtype, options), {logarithm});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> logm(Queue& queue, MatrixView<T> a, const MatrixFunctionOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::logm(a, a.erased().dtype, options)).template take<Owner>();
}

/// X of A X + X B = Q. In this and the next two, a matrix that the items share is reduced to its Schur form once.
template <Scalar T>
Event solve_sylvester_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixOf<T> q, MatrixView<T> x,
                           const MatrixFunctionOptions& options = {}) {
  return erased::write(queue, erased::solve_sylvester(a, b, q, options), {x});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> solve_sylvester(Queue& queue, MatrixView<T> a, MatrixOf<T> b, MatrixOf<T> q,
                                               const MatrixFunctionOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::solve_sylvester(a, b, q, options)).template take<Owner>();
}

/// X of A X + X Aᴴ = Q.
template <Scalar T>
Event solve_continuous_lyapunov_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> q, MatrixView<T> x,
                                     const MatrixFunctionOptions& options = {}) {
  return erased::write(queue, erased::solve_continuous_lyapunov(a, q, options), {x});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> solve_continuous_lyapunov(Queue& queue, MatrixView<T> a, MatrixOf<T> q,
                                                         const MatrixFunctionOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::solve_continuous_lyapunov(a, q, options)).template take<Owner>();
}

/// X of A X Aᴴ − X + Q = 0.
template <Scalar T>
Event solve_discrete_lyapunov_into(Queue& queue, MatrixOf<T> a, MatrixOf<T> q, MatrixView<T> x,
                                   const MatrixFunctionOptions& options = {}) {
  return erased::write(queue, erased::solve_discrete_lyapunov(a, q, options), {x});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> solve_discrete_lyapunov(Queue& queue, MatrixView<T> a, MatrixOf<T> q,
                                                       const MatrixFunctionOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::solve_discrete_lyapunov(a, q, options)).template take<Owner>();
}

}  // namespace batchlas::linalg
