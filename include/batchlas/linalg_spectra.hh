// The part of linalg.hh that is built on eigenvalues and singular values.
#pragma once

#include <optional>

#include "batchlas/linalg_factors.hh"
#include "batchlas/ops/weigh.hh"

namespace batchlas::linalg {

/// The ranks, from 0, of the first and the last eigenvalue that are wanted.
struct IndexRange {
  int64_t first;
  int64_t last;
};

struct EighOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that is read.
  Span<int32_t> info{};
  AnyMatrix b{};  ///< Positive definite items, for the problem A v = λ B v. A batch of one is shared.
  std::optional<IndexRange> subset{};
  BatchShapes shapes{};
};

struct SpectrumOptions {
  Span<int32_t> info{};
  std::optional<IndexRange> subset{};  ///< This and the rest are for tridiagonal items.
  double tolerance = 0;                ///< As for `stebz`.
  BatchShapes shapes{};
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
  bool absolute = false;  ///< For `matrix_rank`: `rcond` is not multiplied by the largest value.
  BatchShapes shapes{};
  AnyMatrix residuals{};  ///< For `lstsq` with m > n: a real vector that takes ‖A x − b‖² of each column.
};

struct PolarOptions {
  Side side = Side::Right;  ///< Where the Hermitian factor stands.
  Span<int32_t> info{};
};

struct FunctionOptions {
  Weight function = Weight::Power;
  double power = 0.5;
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< As for `weigh`, but -2 for a result that overflows, and n plus that of `syev`.
};

/// NumPy's orders of a matrix norm. A negative one takes the least sum or singular value in place of the largest.
enum class Order : char {
  Frobenius = 'F',
  Nuclear = 'N',
  One = 'O',
  MinusOne = 'o',
  Two = 'S',
  MinusTwo = 's',
  Inf = 'I',
  MinusInf = 'i',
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
Request eigh(const AnyMatrix& a, bool vectors, const EighOptions& options);
Request eigh_tridiagonal(const AnyMatrix& d, const AnyMatrix& e, bool vectors, const SpectrumOptions& options);
Request hermitian_function(const AnyMatrix& a, const FunctionOptions& options);
/// Its results are s and then U and Vh.
Request svd(const AnyMatrix& a, Job left, Job right, Span<int32_t> info);
Request matrix_rank(const AnyMatrix& a, const RankOptions& options);
Request pinv(const AnyMatrix& a, const RankOptions& options);
/// Its results are X and s.
Request lstsq(const AnyMatrix& a, const AnyMatrix& b, const RankOptions& options);
Request polar(const AnyMatrix& a, const PolarOptions& options);
Request matrix_norm(const AnyMatrix& a, Order order);
Request cond(const AnyMatrix& a, Order order);
}  // namespace erased

/// Ascending eigenvalues, and eigenvectors as columns, of real symmetric or Hermitian items.
template <Scalar T>
EighResult<std::remove_const_t<T>> eigh(Queue& queue, MatrixView<T> a, const EighOptions& options = {}) {
  erased::Results results = erased::compute(queue, erased::eigh(a, true, options));
  return {results.take<Vector<Real<T>>>(0), results.take<Matrix<std::remove_const_t<T>>>(1)};
}
template <Scalar T>
Event eigh_into(Queue& queue, MatrixOf<T> a, VectorView<Real<T>> w, MatrixView<T> v, const EighOptions& options = {}) {
  return erased::write(queue, erased::eigh(a, true, options), {w, v});
}

/// The eigenvalues alone.
template <Scalar T>
Vector<Real<T>> eigvalsh(Queue& queue, MatrixView<T> a, const EighOptions& options = {}) {
  return erased::compute(queue, erased::eigh(a, false, options)).template take<Vector<Real<T>>>();
}
template <Scalar T>
Event eigvalsh_into(Queue& queue, MatrixView<T> a, VectorView<Real<T>> w, const EighOptions& options = {}) {
  return erased::write(queue, erased::eigh(a, false, options), {w});
}

/// As `eigh`, for real tridiagonal items with the diagonal `d` and n − 1 entries `e` beside it.
template <Scalar T>
Event eigh_tridiagonal_into(Queue& queue, VectorOf<T> d, VectorOf<T> e, VectorView<T> w,
                            MatrixView<std::type_identity_t<T>> v, const SpectrumOptions& options = {}) {
  return erased::write(queue, erased::eigh_tridiagonal(d, e, true, options), {w, v});
}
template <Scalar T>
EighResult<Real<T>> eigh_tridiagonal(Queue& queue, VectorView<T> d, VectorOf<T> e,
                                     const SpectrumOptions& options = {}) {
  erased::Results results = erased::compute(queue, erased::eigh_tridiagonal(d, e, true, options));
  return {results.take<Vector<Real<T>>>(0), results.take<Matrix<Real<T>>>(1)};
}

/// Their eigenvalues alone.
template <Scalar T>
Event eigvalsh_tridiagonal_into(Queue& queue, VectorOf<T> d, VectorOf<T> e, VectorView<T> w,
                                const SpectrumOptions& options = {}) {
  return erased::write(queue, erased::eigh_tridiagonal(d, e, false, options), {w});
}
template <Scalar T>
Vector<Real<T>> eigvalsh_tridiagonal(Queue& queue, VectorView<T> d, VectorOf<T> e,
                                     const SpectrumOptions& options = {}) {
  return erased::compute(queue, erased::eigh_tridiagonal(d, e, false, options)).template take<Vector<Real<T>>>();
}

/// A power, the logarithm or the exponential of Hermitian items. The default is the square root.
template <Scalar T>
Event hermitian_function_into(Queue& queue, MatrixOf<T> a, MatrixView<T> result, const FunctionOptions& options = {}) {
  return erased::write(queue, erased::hermitian_function(a, options), {result});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> hermitian_function(Queue& queue, MatrixView<T> a, const FunctionOptions& options = {}) {
  return erased::compute(queue, erased::hermitian_function(a, options)).template take<Matrix<std::remove_const_t<T>>>();
}

/// A = U diag(s) Vh, with `s` descending. The shapes of `u` and `vh` say whether they are thin or square.
template <Scalar T>
Event svd_into(Queue& queue, MatrixOf<T> a, MatrixView<T> u, VectorView<Real<T>> s,
               MatrixView<std::type_identity_t<T>> vh, const SpectrumOptions& options = {}) {
  const auto job = [](const auto& x) { return x.rows() == x.cols() ? Job::All : Job::Thin; };
  return erased::write(queue, erased::svd(a, job(u), job(vh), options.info), {s, u, vh});
}
template <Scalar T>
SvdResult<std::remove_const_t<T>> svd(Queue& queue, MatrixView<T> a, const SvdOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  const Job job = options.full_matrices ? Job::All : Job::Thin;
  erased::Results results = erased::compute(queue, erased::svd(a, job, job, options.info));
  return {results.take<Owner>(1), results.take<Vector<Real<T>>>(0), results.take<Owner>(2)};
}

/// The singular values alone.
template <Scalar T>
Event svdvals_into(Queue& queue, MatrixView<T> a, VectorView<Real<T>> s, const SpectrumOptions& options = {}) {
  return erased::write(queue, erased::svd(a, Job::None, Job::None, options.info), {s});
}
template <Scalar T>
Vector<Real<T>> svdvals(Queue& queue, MatrixView<T> a, const SpectrumOptions& options = {}) {
  return erased::compute(queue, erased::svd(a, Job::None, Job::None, options.info)).template take<Vector<Real<T>>>();
}

/// How many singular values of each item do not count as 0. A failed item has 0.
template <Scalar T>
Event matrix_rank_into(Queue& queue, MatrixView<T> a, Span<int32_t> rank, const RankOptions& options = {}) {
  return erased::write(queue, erased::matrix_rank(a, options), {}, rank);
}
template <Scalar T>
Buffer<int32_t> matrix_rank(Queue& queue, MatrixView<T> a, const RankOptions& options = {}) {
  return erased::compute(queue, erased::matrix_rank(a, options)).integers;
}

/// The Moore–Penrose inverse, which is n x m.
template <Scalar T>
Event pinv_into(Queue& queue, MatrixOf<T> a, MatrixView<T> inverse, const RankOptions& options = {}) {
  return erased::write(queue, erased::pinv(a, options), {inverse});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> pinv(Queue& queue, MatrixView<T> a, const RankOptions& options = {}) {
  return erased::compute(queue, erased::pinv(a, options)).template take<Matrix<std::remove_const_t<T>>>();
}

/// The least X among those that minimise ‖A X − B‖, for items of any rank. B is a batch of matrices or of vectors, and
/// a batch of one is shared, as in `matmul`. `rank` may be empty.
Event lstsq_into(Queue& queue, const Dense auto& a, const Dense auto& b, const Dense auto& x, Span<int32_t> rank = {},
                 const RankOptions& options = {}) {
  return erased::write(queue, erased::lstsq(a, b, options), {x}, rank);
}
template <Dense B>
LstsqResult<OwnerOf<B>> lstsq(Queue& queue, const Dense auto& a, const B& b, const RankOptions& options = {}) {
  erased::Results results = erased::compute(queue, erased::lstsq(a, b, options));
  return {results.take<OwnerOf<B>>(0), std::move(results.integers),
          results.take<decltype(LstsqResult<OwnerOf<B>>::s)>(1)};
}

/// A = U P, or P U with `Side::Left`, where P is positive semidefinite and U has orthonormal columns or rows.
template <Scalar T>
Event polar_into(Queue& queue, MatrixOf<T> a, MatrixView<T> u, MatrixView<std::type_identity_t<T>> p,
                 const PolarOptions& options = {}) {
  return erased::write(queue, erased::polar(a, options), {u, p});
}
template <Scalar T>
PolarResult<std::remove_const_t<T>> polar(Queue& queue, MatrixView<T> a, const PolarOptions& options = {}) {
  using Owner = Matrix<std::remove_const_t<T>>;
  erased::Results results = erased::compute(queue, erased::polar(a, options));
  return {results.take<Owner>(0), results.take<Owner>(1)};
}

/// The norm of each item, in a vector of one element.
template <Scalar T>
Event matrix_norm_into(Queue& queue, MatrixView<T> a, VectorView<Real<T>> results, Order order = Order::Frobenius) {
  return erased::write(queue, erased::matrix_norm(a, order), {results});
}
template <Scalar T>
Vector<Real<T>> matrix_norm(Queue& queue, MatrixView<T> a, Order order = Order::Frobenius) {
  return erased::compute(queue, erased::matrix_norm(a, order)).template take<Vector<Real<T>>>();
}

/// The condition number of each item, which is infinite if it is singular. The orders 2 and -2 take any shape.
template <Scalar T>
Event cond_into(Queue& queue, MatrixView<T> a, VectorView<Real<T>> results, Order order = Order::Two) {
  return erased::write(queue, erased::cond(a, order), {results});
}
template <Scalar T>
Vector<Real<T>> cond(Queue& queue, MatrixView<T> a, Order order = Order::Two) {
  return erased::compute(queue, erased::cond(a, order)).template take<Vector<Real<T>>>();
}

}  // namespace batchlas::linalg
