// The part of linalg.hh that is built on eigenvalues and singular values.
#pragma once

#include <array>

#include "batchlas/linalg_factors.hh"
#include "batchlas/ops/weigh.hh"

namespace batchlas::linalg {

struct EighOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that is read.
  Span<int32_t> info{};
};

struct SpectrumOptions {
  Span<int32_t> info{};
};

struct SvdOptions {
  bool full_matrices = false;  ///< U and Vh are square. Else they have min(m, n) vectors.
  Span<int32_t> info{};
};

struct RankOptions {
  /// A singular value counts as 0 if it is at most this times the largest. If negative, it is the level of
  /// rounding, 4 √max(m, n) ε, or NumPy's default for the function where that is more.
  double rcond = -1;
  Span<int32_t> info{};
};

struct PolarOptions {
  Side side = Side::Right;  ///< Where the Hermitian factor stands.
  Span<int32_t> info{};
};

struct FunctionOptions {
  Weight function = Weight::Power;
  double power = 0.5;
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< As for `weigh`.
};

template <Scalar T>
struct EighResult {
  Vector<Real<T>> eigenvalues;
  Matrix<T> eigenvectors;
};

template <Scalar T>
struct SvdResult {
  Matrix<T> u;
  Vector<Real<T>> s;
  Matrix<T> vh;
};

/// `X` is a `Matrix` or a `Vector`. A failed item has the rank 0.
template <class X, class T = std::remove_cvref_t<decltype(*std::declval<X>().data())>>
struct LstsqResult {
  X x;
  Buffer<int32_t> rank;
  Vector<Real<T>> s;
};

template <Scalar T>
struct PolarResult {
  Matrix<T> u;
  Matrix<T> p;
};

namespace erased {
/// Values only, if `v` is not given.
Event eigh_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& v, const EighOptions& options);
Event eigh_tridiagonal_into(Queue& queue, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& w,
                            const AnyMatrix& v, const SpectrumOptions& options);
Event hermitian_function_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& result,
                              const FunctionOptions& options);
Event svd_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& u, const AnyMatrix& s, const AnyMatrix& vh,
               const SpectrumOptions& options);
Event matrix_rank_into(Queue& queue, const AnyMatrix& a, Span<int32_t> rank, const RankOptions& options);
Event pinv_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& inverse, const RankOptions& options);
Event lstsq_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Span<int32_t> rank,
                 const AnyMatrix& s, const RankOptions& options);
Event polar_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& u, const AnyMatrix& p, const PolarOptions& options);

std::pair<Storage, Storage> eigh(Queue& queue, const AnyMatrix& a, const EighOptions& options);
Storage eigvalsh(Queue& queue, const AnyMatrix& a, const EighOptions& options);
std::array<Storage, 3> svd(Queue& queue, const AnyMatrix& a, const SvdOptions& options);
/// Room for X and for the singular values.
std::pair<Storage, Storage> least_squares_solution(const Queue& queue, const AnyMatrix& a, const AnyMatrix& b);
}  // namespace erased

/// Ascending eigenvalues, and eigenvectors as columns, of real symmetric or Hermitian items.
template <Scalar T>
EighResult<std::remove_const_t<T>> eigh(Queue& queue, MatrixView<T> a, const EighOptions& options = {}) {
  auto [w, v] = erased::eigh(queue, a, options);
  return {Vector<Real<T>>(std::move(w)), Matrix<std::remove_const_t<T>>(std::move(v))};
}
template <Scalar T>
Event eigh_into(Queue& queue, MatrixOf<T> a, VectorView<Real<T>> w, MatrixView<T> v, const EighOptions& options = {}) {
  return erased::eigh_into(queue, a, w, v, options);
}

/// The eigenvalues alone.
template <Scalar T>
Vector<Real<T>> eigvalsh(Queue& queue, MatrixView<T> a, const EighOptions& options = {}) {
  return Vector<Real<T>>(erased::eigvalsh(queue, a, options));
}
template <Scalar T>
Event eigvalsh_into(Queue& queue, MatrixView<T> a, VectorView<Real<T>> w, const EighOptions& options = {}) {
  return erased::eigh_into(queue, a, w, {}, options);
}

/// As `eigh`, for real tridiagonal items with the diagonal `d` and n − 1 entries `e` beside it.
template <Scalar T>
Event eigh_tridiagonal_into(Queue& queue, VectorOf<T> d, VectorOf<T> e, VectorView<T> w,
                            MatrixView<std::type_identity_t<T>> v, const SpectrumOptions& options = {}) {
  return erased::eigh_tridiagonal_into(queue, d, e, w, v, options);
}
template <Scalar T>
EighResult<Real<T>> eigh_tridiagonal(Queue& queue, VectorView<T> d, VectorOf<T> e,
                                     const SpectrumOptions& options = {}) {
  EighResult<Real<T>> result{Vector<Real<T>>(queue, d.size(), d.batch()),
                             Matrix<Real<T>>(queue, d.size(), d.size(), d.batch())};
  erased::eigh_tridiagonal_into(queue, d, e, result.eigenvalues, result.eigenvectors, options);
  return result;
}

/// A power, the logarithm or the exponential of Hermitian items. The default is the square root.
template <Scalar T>
Event hermitian_function_into(Queue& queue, MatrixOf<T> a, MatrixView<T> result, const FunctionOptions& options = {}) {
  return erased::hermitian_function_into(queue, a, result, options);
}
template <Scalar T>
Matrix<std::remove_const_t<T>> hermitian_function(Queue& queue, MatrixView<T> a, const FunctionOptions& options = {}) {
  Matrix<std::remove_const_t<T>> result(queue, a.rows(), a.cols(), a.batch());
  erased::hermitian_function_into(queue, a, result, options);
  return result;
}

/// A = U diag(s) Vh, with `s` descending. The shapes of `u` and `vh` say whether they are thin or square.
template <Scalar T>
Event svd_into(Queue& queue, MatrixOf<T> a, MatrixView<T> u, VectorView<Real<T>> s,
               MatrixView<std::type_identity_t<T>> vh, const SpectrumOptions& options = {}) {
  return erased::svd_into(queue, a, u, s, vh, options);
}
template <Scalar T>
SvdResult<std::remove_const_t<T>> svd(Queue& queue, MatrixView<T> a, const SvdOptions& options = {}) {
  auto [u, s, vh] = erased::svd(queue, a, options);
  using Owner = Matrix<std::remove_const_t<T>>;
  return {Owner(std::move(u)), Vector<Real<T>>(std::move(s)), Owner(std::move(vh))};
}

/// The singular values alone.
template <Scalar T>
Event svdvals_into(Queue& queue, MatrixView<T> a, VectorView<Real<T>> s, const SpectrumOptions& options = {}) {
  return erased::svd_into(queue, a, {}, s, {}, options);
}
template <Scalar T>
Vector<Real<T>> svdvals(Queue& queue, MatrixView<T> a, const SpectrumOptions& options = {}) {
  Vector<Real<T>> s(queue, a.rows() < a.cols() ? a.rows() : a.cols(), a.batch());
  erased::svd_into(queue, a, {}, s, {}, options);
  return s;
}

/// How many singular values of each item do not count as 0. A failed item has 0.
template <Scalar T>
Event matrix_rank_into(Queue& queue, MatrixView<T> a, Span<int32_t> rank, const RankOptions& options = {}) {
  return erased::matrix_rank_into(queue, a, rank, options);
}
template <Scalar T>
Buffer<int32_t> matrix_rank(Queue& queue, MatrixView<T> a, const RankOptions& options = {}) {
  Buffer<int32_t> rank(queue, a.batch());
  erased::matrix_rank_into(queue, a, rank, options);
  return rank;
}

/// The Moore–Penrose inverse, which is n x m.
template <Scalar T>
Event pinv_into(Queue& queue, MatrixOf<T> a, MatrixView<T> inverse, const RankOptions& options = {}) {
  return erased::pinv_into(queue, a, inverse, options);
}
template <Scalar T>
Matrix<std::remove_const_t<T>> pinv(Queue& queue, MatrixView<T> a, const RankOptions& options = {}) {
  Matrix<std::remove_const_t<T>> inverse(queue, a.cols(), a.rows(), a.batch());
  erased::pinv_into(queue, a, inverse, options);
  return inverse;
}

/// The least X among those that minimise ‖A X − B‖, for items of any rank. B is a batch of matrices or of vectors, and
/// a batch of one is shared, as in `matmul`. `rank` may be empty.
Event lstsq_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& x, Span<int32_t> rank = {},
                 const RankOptions& options = {}) {
  return erased::lstsq_into(queue, a, b, x, rank, {}, options);
}
template <Dense B>
LstsqResult<OwnerOf<B>> lstsq(Queue& queue, const Dense auto& a, const B& b, const RankOptions& options = {}) {
  auto [x, s] = erased::least_squares_solution(queue, a, b);
  Buffer<int32_t> rank(queue, x.view.batch);
  erased::lstsq_into(queue, a, b, x.view, rank, s.view, options);
  return {OwnerOf<B>(std::move(x)), std::move(rank), decltype(LstsqResult<OwnerOf<B>>::s)(std::move(s))};
}

/// A = U P, or P U with `Side::Left`, where P is positive semidefinite and U has orthonormal columns or rows.
template <Scalar T>
Event polar_into(Queue& queue, MatrixOf<T> a, MatrixView<T> u, MatrixView<std::type_identity_t<T>> p,
                 const PolarOptions& options = {}) {
  return erased::polar_into(queue, a, u, p, options);
}
template <Scalar T>
PolarResult<std::remove_const_t<T>> polar(Queue& queue, MatrixView<T> a, const PolarOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  const int64_t order = options.side == Side::Left ? a.rows() : a.cols();
  PolarResult<std::remove_const_t<T>> result{Owner(queue, a.rows(), a.cols(), a.batch()),
                                             Owner(queue, order, order, a.batch())};
  erased::polar_into(queue, a, result.u, result.p, options);
  return result;
}

}  // namespace batchlas::linalg
