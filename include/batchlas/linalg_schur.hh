// The part of linalg.hh that brings general matrices to Schur and Hessenberg form.
#pragma once

#include "batchlas/linalg_request.hh"
#include "batchlas/ops/gees.hh"

namespace batchlas::linalg {

struct SchurOptions {
  Sort sort = Sort::None;
  Span<int32_t> info{};
};

template <Scalar T>
struct SchurResult {
  Matrix<T> t;
  Matrix<T> z;
  Buffer<int32_t> count;  ///< Per item: how many eigenvalues `sort` has put first.
};

template <Scalar T>
struct HessenbergResult {
  Matrix<T> h;
  Matrix<T> q;
};

namespace erased {
Request schur(const AnyMatrix& a, bool complex, const SchurOptions& options);
Request hessenberg(const AnyMatrix& a, bool with_q);
}  // namespace erased

/// A = Z T Zᴴ as from `gees`, with the largest component of each column of Z real and positive. If A is real and the
/// results are complex, T is triangular. `count` may be empty.
template <Scalar T>
Event schur_into(Queue& queue, const Dense auto& a, MatrixView<T> t, MatrixView<std::type_identity_t<T>> z,
                 Span<int32_t> count = {}, const SchurOptions& options = {}) {
  return erased::write(queue, erased::schur(a, is_complex(dtype_of<T>), options), {t, z}, count);
}
template <Scalar T>
SchurResult<std::remove_const_t<T>> schur(Queue& queue, MatrixView<T> a, const SchurOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  erased::Results results = erased::compute(queue, erased::schur(a, false, options));
  return {results.take<Owner>(0), results.take<Owner>(1), std::move(results.integers)};
}
template <Scalar T>
SchurResult<std::complex<Real<T>>> complex_schur(Queue& queue, MatrixView<T> a, const SchurOptions& options = {}) {
  using Owner = Matrix<std::complex<Real<T>>>;
  erased::Results results = erased::compute(queue, erased::schur(a, true, options));
  return {results.take<Owner>(0), results.take<Owner>(1), std::move(results.integers)};
}

/// A = Q H Qᴴ, where H is zero below its first subdiagonal. Q is formed only if `q` has columns.
template <Scalar T>
Event hessenberg_into(Queue& queue, MatrixOf<T> a, MatrixView<T> h, MatrixView<std::type_identity_t<T>> q = {}) {
  return erased::write(queue, erased::hessenberg(a, q.cols() > 0), {h, q});
}
template <Scalar T>
HessenbergResult<std::remove_const_t<T>> hessenberg(Queue& queue, MatrixView<T> a) {
  using Owner = Matrix<std::remove_const_t<T>>;
  erased::Results results = erased::compute(queue, erased::hessenberg(a, true));
  return {results.take<Owner>(0), results.take<Owner>(1)};
}

}  // namespace batchlas::linalg
