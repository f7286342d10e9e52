#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct MatrixRankOptions {
  double cutoff = 0;      ///< A singular value counts as 0 if it is at most this times the largest.
  bool denoise = true;    ///< The cut-off is at least the level of rounding, 4 √max(m, n) ε.
  AnyMatrix cutoffs{};    ///< A real 1 x 1 matrix for each item, in place of `cutoff`.
  AnyMatrix values{};     ///< A vector that takes the singular values.
  bool absolute = false;  ///< The cut-off is not multiplied by the largest value.
  Span<int32_t> info{};   ///< Per item: as for `gesvd`.
};

namespace erased {
extern const EntryPoint<MatrixRankOptions, AnyMatrix, Span<int32_t>> matrix_rank;
inline constexpr BufferSize matrix_rank_buffer_size(matrix_rank);
}  // namespace erased

/// Sets `counts` to how many singular values of each item do not count as 0. A failed item has 0.
template <Scalar T>
Event matrix_rank(Queue& queue, MatrixView<T> a, Span<int32_t> counts, const MatrixRankOptions& options = {},
                  Workspace workspace = {}) {
  return erased::matrix_rank(queue, a, counts, options, workspace);
}

/// The bytes of workspace that `matrix_rank` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t matrix_rank_buffer_size(Queue& queue, MatrixView<T> a, Span<int32_t> counts,
                                    const MatrixRankOptions& options = {}) {
  return erased::matrix_rank_buffer_size(queue, a, counts, options);
}

}  // namespace batchlas
