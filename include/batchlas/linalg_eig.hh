// The part of linalg.hh for the eigenvalues and eigenvectors of general matrices.
#pragma once

#include "batchlas/linalg_request.hh"

namespace batchlas::linalg {

struct EigOptions {
  Span<int32_t> info{};
  AnyMatrix left{};  ///< For `eig`: complex items that take the left eigenvectors.
};

template <Scalar T>
struct EigResult {
  Vector<std::complex<Real<T>>> eigenvalues;
  Matrix<std::complex<Real<T>>> eigenvectors;
};

namespace erased {
Request eig(const AnyMatrix& a, bool vectors, const EigOptions& options);
}  // namespace erased

/// Eigenvalues, and right eigenvectors as columns, of square items. They are complex for every type, as from `geev`.
template <Scalar T>
EigResult<std::remove_const_t<T>> eig(Queue& queue, MatrixView<T> a, const EigOptions& options = {}) {
  erased::Results results = erased::compute(queue, erased::eig(a, true, options));
  return {results.take<Vector<std::complex<Real<T>>>>(0), results.take<Matrix<std::complex<Real<T>>>>(1)};
}
template <Scalar T>
Event eig_into(Queue& queue, MatrixView<T> a, VectorView<std::complex<Real<T>>> w, MatrixView<std::complex<Real<T>>> v,
               const EigOptions& options = {}) {
  return erased::write(queue, erased::eig(a, true, options), {w, v});
}

/// The eigenvalues alone.
template <Scalar T>
Vector<std::complex<Real<T>>> eigvals(Queue& queue, MatrixView<T> a, const EigOptions& options = {}) {
  return erased::compute(queue, erased::eig(a, false, options)).template take<Vector<std::complex<Real<T>>>>();
}
template <Scalar T>
Event eigvals_into(Queue& queue, MatrixView<T> a, VectorView<std::complex<Real<T>>> w, const EigOptions& options = {}) {
  return erased::write(queue, erased::eig(a, false, options), {w});
}

}  // namespace batchlas::linalg
