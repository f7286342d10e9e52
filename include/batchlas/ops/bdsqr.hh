#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct BdsqrOptions {
  Job jobz = Job::Vectors;
  Uplo uplo = Uplo::Upper;  ///< The side of the diagonal that `e` is on.
  Span<int32_t> info{};     ///< Per item: 0, -1 for input that is not finite, or positive if it did not converge.
  AnyMatrix out{};          ///< A vector that takes the values, and `d` is left alone.
};

namespace erased {
extern const EntryPoint<BdsqrOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> bdsqr;
inline constexpr BufferSize bdsqr_buffer_size(bdsqr);
}  // namespace erased

/// Overwrites the diagonal `d` of each real bidiagonal item B with its descending singular values, for B = U diag(d)
/// Vh. `e` has the n − 1 entries beside the diagonal. U and Vh, found by the implicit QR iteration, are n x n, both
/// real or both complex, and may be `{}` with `Job::None`. The largest component of each column of U is positive. The
/// results of a failed item are NaN. In a ragged batch every size follows that of `d`.
template <Scalar R>
Event bdsqr(Queue& queue, VectorView<R> d, VectorOf<R> e, const AnyMatrix& u, const AnyMatrix& vh,
            const BdsqrOptions& options = {}, Workspace workspace = {}) {
  return erased::bdsqr(queue, d, e, u, vh, options, workspace);
}

/// The bytes of workspace that `bdsqr` needs for these arguments. Touches no data.
template <Scalar R>
std::size_t bdsqr_buffer_size(Queue& queue, VectorView<R> d, VectorOf<R> e, const AnyMatrix& u, const AnyMatrix& vh,
                              const BdsqrOptions& options = {}) {
  return erased::bdsqr_buffer_size(queue, d, e, u, vh, options);
}

}  // namespace batchlas
