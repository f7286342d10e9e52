// The part of linalg.hh for indefinite and rank-deficient matrices, and for updates of a Cholesky factor.
#pragma once

#include "batchlas/linalg_factors.hh"

namespace batchlas::linalg {

struct IndefiniteOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that is read.
  bool hermitian = true;    ///< If not, a complex matrix is symmetric.
  Span<int32_t> info{};
  BatchShapes shapes{};  ///< Of a solve.
};

struct InertiaOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};
};

struct PivotedCholeskyOptions {
  Uplo uplo = Uplo::Lower;
  double tolerance = -1;  ///< These three are as for `pstrf`.
  bool relative = false;
  int64_t max_rank = -1;
  Span<int32_t> ranks{};  ///< Takes the number of steps of each item, unless it is empty.
  Span<int32_t> info{};
};

struct CholeskyUpdateOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that holds the factor.
  bool downdate = false;
  Span<int32_t> info{};
  BatchShapes shapes{};
};

// Each permutation counts from 1.

template <Scalar T>
struct LdlResult {
  Matrix<T> l;
  Matrix<T> d;
  Buffer<int32_t> permutation;
};

template <Scalar T>
struct PivotedQrResult {
  Matrix<T> q;
  Matrix<T> r;
  Buffer<int32_t> permutation;
};

template <Scalar T>
struct PivotedCholeskyResult {
  Matrix<T> factor;
  Buffer<int32_t> permutation;
};

namespace erased {
Request solve_indefinite(const AnyMatrix& a, const AnyMatrix& b, const IndefiniteOptions& options);
Request ldl(const AnyMatrix& a, const IndefiniteOptions& options);
Request inertia(const AnyMatrix& a, const InertiaOptions& options);
/// Its results are R and then Q.
Request pivoted_qr(const AnyMatrix& a, QrMode mode);
Request pivoted_cholesky(const AnyMatrix& a, const PivotedCholeskyOptions& options);
Request cholesky_update(const AnyMatrix& factor, const AnyMatrix& v, const CholeskyUpdateOptions& options);
}  // namespace erased

/// The X of A X = B for a Hermitian or symmetric A. B is a batch of matrices or of vectors, and a batch of one is
/// shared.
Event solve_indefinite_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& x,
                            const IndefiniteOptions& options = {}) {
  return erased::write(queue, erased::solve_indefinite(a, b, options), {x});
}
template <Dense B>
OwnerOf<B> solve_indefinite(Queue& queue, const Dense auto& a, const B& b, const IndefiniteOptions& options = {}) {
  return erased::compute(queue, erased::solve_indefinite(a, b, options)).template take<OwnerOf<B>>();
}

/// A = L D Lᴴ or L D Lᵀ, where D has blocks of order 1 and 2. The rows of L that the permutation names, in its order,
/// are a unit triangle like the one that was read. A singular item is no failure.
template <Scalar T>
Event ldl_into(Queue& queue, MatrixOf<T> a, MatrixView<T> l, MatrixView<std::type_identity_t<T>> d,
               Span<int32_t> permutation, const IndefiniteOptions& options = {}) {
  return erased::write(queue, erased::ldl(a, options), {l, d}, permutation);
}
template <Scalar T>
LdlResult<std::remove_const_t<T>> ldl(Queue& queue, MatrixView<T> a, const IndefiniteOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  erased::Results results = erased::compute(queue, erased::ldl(a, options));
  return {results.take<Owner>(0), results.take<Owner>(1), std::move(results.integers)};
}

/// Three counts for each Hermitian item: of its positive, negative and zero eigenvalues. A failed item has three zeros.
template <Scalar T>
Event inertia_into(Queue& queue, MatrixView<T> a, Span<int32_t> counts, const InertiaOptions& options = {}) {
  return erased::write(queue, erased::inertia(a, options), {}, counts);
}
template <Scalar T>
Buffer<int32_t> inertia(Queue& queue, MatrixView<T> a, const InertiaOptions& options = {}) {
  return erased::compute(queue, erased::inertia(a, options)).integers;
}

/// A P = Q R, where the diagonal of R does not grow. Q is empty with `QrMode::R`.
template <Scalar T>
Event pivoted_qr_into(Queue& queue, MatrixOf<T> a, MatrixView<std::type_identity_t<T>> q, MatrixView<T> r,
                      Span<int32_t> permutation, const QrOptions& options = {}) {
  return erased::write(queue, erased::pivoted_qr(a, options.mode), {r, q}, permutation);
}
template <Scalar T>
PivotedQrResult<std::remove_const_t<T>> pivoted_qr(Queue& queue, MatrixView<T> a, const QrOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  erased::Results results = erased::compute(queue, erased::pivoted_qr(a, options.mode));
  return {options.mode == QrMode::R ? Owner(queue, a.rows(), 0, a.batch()) : results.take<Owner>(1),
          results.take<Owner>(0), std::move(results.integers)};
}

/// A factor with A ≈ L Lᴴ or Uᴴ U, of `max_rank` columns or rows. It is `pstrf`'s with `permute`.
template <Scalar T>
Event pivoted_cholesky_into(Queue& queue, MatrixOf<T> a, MatrixView<T> factor, Span<int32_t> permutation,
                            const PivotedCholeskyOptions& options = {}) {
  return erased::write(queue, erased::pivoted_cholesky(a, options), {factor}, permutation);
}
template <Scalar T>
PivotedCholeskyResult<std::remove_const_t<T>> pivoted_cholesky(Queue& queue, MatrixView<T> a,
                                                               const PivotedCholeskyOptions& options = {}) {
  erased::Results results = erased::compute(queue, erased::pivoted_cholesky(a, options));
  return {results.take<Matrix<std::remove_const_t<T>>>(0), std::move(results.integers)};
}

/// The Cholesky factor of A ± V Vᴴ from that of A. V is a batch of matrices or of vectors, and a batch of one is
/// shared.
template <Scalar T>
Event cholesky_update_into(Queue& queue, MatrixOf<T> factor, const Dense auto& v, MatrixView<T> result,
                           const CholeskyUpdateOptions& options = {}) {
  return erased::write(queue, erased::cholesky_update(factor, v, options), {result});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> cholesky_update(Queue& queue, MatrixView<T> factor, const Dense auto& v,
                                               const CholeskyUpdateOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  return erased::compute(queue, erased::cholesky_update(factor, v, options)).template take<Owner>();
}

}  // namespace batchlas::linalg
