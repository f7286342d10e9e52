#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GelssOptions {
  double cutoff = 0;              ///< A singular value counts as 0 if it is at most this times the largest.
  bool denoise = true;            ///< The cut-off is at least the level of rounding, 4 √max(m, n) ε.
  AnyMatrix cutoffs{};            ///< A real 1 x 1 matrix for each item, in place of `cutoff`.
  AnyMatrix values{};             ///< A vector that takes the singular values.
  AnyMatrix residuals{};          ///< A vector that takes |B - A X|² of each column, unless it has no entries.
  Span<int32_t> counts{};         ///< Per item: the rank.
  Span<int32_t> info{};           ///< Per item: as for `gesvd`, or -2 if X overflows.
  bool separate_columns = false;  ///< A column that is not finite or overflows spoils only itself, and not `info`.
};

namespace erased {
extern const EntryPoint<GelssOptions, AnyMatrix, AnyMatrix, AnyMatrix> gelss;
inline constexpr BufferSize gelss_buffer_size(gelss);
}  // namespace erased

/// Sets X to the least among those that minimise |A X - B|, for m x n items of any rank. A and B are left alone, and an
/// A whose batch stride is 0 is decomposed once. A negative cut-off implies `denoise`. A failed item has NaN, and the
/// rank 0.
template <Scalar T>
Event gelss(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> x, const GelssOptions& options = {},
            Workspace workspace = {}) {
  return erased::gelss(queue, a, b, x, options, workspace);
}

/// The bytes of workspace that `gelss` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gelss_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> x,
                              const GelssOptions& options = {}) {
  return erased::gelss_buffer_size(queue, a, b, x, options);
}

}  // namespace batchlas
