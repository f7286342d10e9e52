// The part of linalg.hh for band and block tridiagonal matrices. A band has SciPy's storage, with no room for factors.
#pragma once

#include "batchlas/linalg_factors.hh"

namespace batchlas::linalg {

struct BandedOptions {
  int64_t kl = 0;  ///< The diagonals below the main one.
  int64_t ku = 0;  ///< Those above it.
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};
  BatchShapes shapes{};
};

struct TriangleOptions {
  Uplo uplo = Uplo::Lower;  ///< The triangle that is stored.
  Span<int32_t> info{};
};

namespace erased {
Request solve_banded(const AnyMatrix& ab, const AnyMatrix& b, const BandedOptions& options);
Request solveh_banded(const AnyMatrix& ab, const AnyMatrix& b, const ChoSolveOptions& options);
Request cholesky_banded(const AnyMatrix& ab, const TriangleOptions& options);
Request cho_solve_banded(const AnyMatrix& factor, const AnyMatrix& b, const ChoSolveOptions& options);
Request solve_block_tridiagonal(const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& b,
                                const TriangleOptions& options);
}  // namespace erased

/// The X of op(A) X = B, where the (kl + ku + 1) x n `ab` holds A(i, j) at (ku + i - j, j).
Event solve_banded_into(Queue& queue, const Dense auto& ab, const Dense auto& b, const Dense auto& x,
                        const BandedOptions& options) {
  return erased::write(queue, erased::solve_banded(ab, b, options), {x});
}
template <Dense B>
OwnerOf<B> solve_banded(Queue& queue, const Dense auto& ab, const B& b, const BandedOptions& options) {
  return erased::compute(queue, erased::solve_banded(ab, b, options)).template take<OwnerOf<B>>();
}

/// The X of A X = B for a Hermitian positive definite A, which is stored as for `pbtrf`.
Event solveh_banded_into(Queue& queue, const Dense auto& ab, const Dense auto& b, const Dense auto& x,
                         const ChoSolveOptions& options = {}) {
  return erased::write(queue, erased::solveh_banded(ab, b, options), {x});
}
template <Dense B>
OwnerOf<B> solveh_banded(Queue& queue, const Dense auto& ab, const B& b, const ChoSolveOptions& options = {}) {
  return erased::compute(queue, erased::solveh_banded(ab, b, options)).template take<OwnerOf<B>>();
}

/// The Cholesky factor of such a matrix, in the same storage. The places that stand for no entry are copied.
template <Scalar T>
Event cholesky_banded_into(Queue& queue, MatrixOf<T> ab, MatrixView<T> factor, const TriangleOptions& options = {}) {
  return erased::write(queue, erased::cholesky_banded(ab, options), {factor});
}
template <Scalar T>
Matrix<std::remove_const_t<T>> cholesky_banded(Queue& queue, MatrixView<T> ab, const TriangleOptions& options = {}) {
  return erased::compute(queue, erased::cholesky_banded(ab, options)).template take<Matrix<std::remove_const_t<T>>>();
}

/// The X of A X = B, from `cholesky_banded(A)`. An item with a zero on its factor's diagonal fails.
Event cho_solve_banded_into(Queue& queue, const Dense auto& factor, const Dense auto& b, const Dense auto& x,
                            const ChoSolveOptions& options = {}) {
  return erased::write(queue, erased::cho_solve_banded(factor, b, options), {x});
}
template <Dense B>
OwnerOf<B> cho_solve_banded(Queue& queue, const Dense auto& factor, const B& b, const ChoSolveOptions& options = {}) {
  return erased::compute(queue, erased::cho_solve_banded(factor, b, options)).template take<OwnerOf<B>>();
}

/// The X of A X = B, where `d` and `e` are as for the op of this name.
Event solve_block_tridiagonal_into(Queue& queue, const Dense auto& d, const Dense auto& e, const Dense auto& b,
                                   const Dense auto& x, const TriangleOptions& options = {}) {
  return erased::write(queue, erased::solve_block_tridiagonal(d, e, b, options), {x});
}
template <Dense B>
OwnerOf<B> solve_block_tridiagonal(Queue& queue, const Dense auto& d, const Dense auto& e, const B& b,
                                   const TriangleOptions& options = {}) {
  return erased::compute(queue, erased::solve_block_tridiagonal(d, e, b, options)).template take<OwnerOf<B>>();
}

}  // namespace batchlas::linalg
