#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PstrfOptions {
  Uplo uplo = Uplo::Lower;
  double tolerance = -1;   ///< It stops when no diagonal entry above this is left. If negative, n ε times A's largest.
  bool relative = false;   ///< The tolerance is multiplied by A's largest diagonal entry.
  int64_t max_rank = -1;   ///< The columns of L, or rows of U, that are computed. If negative or above n, it is n.
  Span<int32_t> info{};    ///< Per item: 0, or the step, from 1, that found it not finite or not semidefinite.
  AnyMatrix out{};         ///< Takes those columns or rows, and A is left alone.
  bool permute = false;    ///< Writes the whole of P L or U Pᵀ, which is a factor of A itself.
  bool from_zero = false;  ///< The permutation counts rows from 0.
};

namespace erased {
extern const EntryPoint<PstrfOptions, AnyMatrix, Span<int32_t>, Span<int32_t>> pstrf;
inline constexpr BufferSize pstrf_buffer_size(pstrf);
}  // namespace erased

/// Overwrites the `uplo` triangle of each Hermitian positive semidefinite item with Pᵀ A P = L Lᴴ or Uᴴ U, taking the
/// largest diagonal entry at each step. Row k of Pᵀ A is row `permutation[k]` of A, counted from 1. `ranks` takes the
/// number of steps, beyond which the factor is 0. A failed item's factor is NaN. With a `max_rank` r far below a large
/// order n, it reads about n r entries and takes n r² operations.
template <Scalar T>
Event pstrf(Queue& queue, MatrixView<T> a, Span<int32_t> permutation, Span<int32_t> ranks,
            const PstrfOptions& options = {}, Workspace workspace = {}) {
  return erased::pstrf(queue, a, permutation, ranks, options, workspace);
}

/// The bytes of workspace that `pstrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t pstrf_buffer_size(Queue& queue, MatrixView<T> a, Span<int32_t> permutation, Span<int32_t> ranks,
                              const PstrfOptions& options = {}) {
  return erased::pstrf_buffer_size(queue, a, permutation, ranks, options);
}

}  // namespace batchlas
