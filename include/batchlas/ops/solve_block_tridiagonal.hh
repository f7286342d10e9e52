#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SolveBlockTridiagonalOptions {
  Uplo uplo = Uplo::Lower;
  /// Per item: 0, or a row, from 1, whose pivot is not positive. Which row that is depends on the route's order of
  /// elimination.
  Span<int32_t> info{};
  AnyMatrix out{};  ///< Takes X (NaN for a failed item), and B is left alone.
};

namespace erased {
extern const EntryPoint<SolveBlockTridiagonalOptions, AnyMatrix, AnyMatrix, AnyMatrix> solve_block_tridiagonal;
inline constexpr BufferSize solve_block_tridiagonal_buffer_size(solve_block_tridiagonal);
}  // namespace erased

/// Solves A X = B for each Hermitian positive definite block tridiagonal A, by Cholesky's method. `d` has the m x m
/// blocks of its diagonal side by side, and only their `uplo` triangles are read. `e` has the blocks below those side
/// by side, or for `Upper` the blocks above. X overwrites B, unless `info` is positive. `d` and `e` are left alone.
template <Scalar T>
Event solve_block_tridiagonal(Queue& queue, MatrixOf<T> d, MatrixOf<T> e, MatrixView<T> b,
                              const SolveBlockTridiagonalOptions& options = {}, Workspace workspace = {}) {
  return erased::solve_block_tridiagonal(queue, d, e, b, options, workspace);
}

/// The bytes of workspace that `solve_block_tridiagonal` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t solve_block_tridiagonal_buffer_size(Queue& queue, MatrixOf<T> d, MatrixOf<T> e, MatrixView<T> b,
                                                const SolveBlockTridiagonalOptions& options = {}) {
  return erased::solve_block_tridiagonal_buffer_size(queue, d, e, b, options);
}

}  // namespace batchlas
