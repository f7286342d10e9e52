#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PinvOptions {
  double cutoff = 0;       ///< A singular value counts as 0 if it is at most this times the largest.
  bool denoise = true;     ///< The cut-off is at least the level of rounding, 4 √max(m, n) ε.
  AnyMatrix cutoffs{};     ///< A real 1 x 1 matrix for each item, in place of `cutoff`.
  AnyMatrix values{};      ///< A vector that takes the singular values.
  Span<int32_t> counts{};  ///< Per item: the rank.
  Span<int32_t> info{};    ///< Per item: as for `gesvd`, or -2 if X overflows.
};

namespace erased {
extern const EntryPoint<PinvOptions, AnyMatrix, AnyMatrix> pinv;
inline constexpr BufferSize pinv_buffer_size(pinv);
}  // namespace erased

/// Sets the n x m X to the Moore-Penrose inverse of each m x n item, which is left alone. A failed item has NaN, and
/// the rank 0.
template <Scalar T>
Event pinv(Queue& queue, MatrixOf<T> a, MatrixView<T> x, const PinvOptions& options = {}, Workspace workspace = {}) {
  return erased::pinv(queue, a, x, options, workspace);
}

/// The bytes of workspace that `pinv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t pinv_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> x, const PinvOptions& options = {}) {
  return erased::pinv_buffer_size(queue, a, x, options);
}

}  // namespace batchlas
