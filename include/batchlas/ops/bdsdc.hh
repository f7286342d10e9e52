#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct BdsdcOptions {
  Job jobz = Job::Vectors;
  Uplo uplo = Uplo::Upper;  ///< The side of the diagonal that `e` is on.
  Span<int32_t> info{};     ///< Per item: 0, -1 for input that is not finite, or positive if it did not converge.
  AnyMatrix out{};          ///< A vector that takes the values, and `d` is left alone.
};

namespace erased {
extern const EntryPoint<BdsdcOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> bdsdc;
inline constexpr BufferSize bdsdc_buffer_size(bdsdc);
}  // namespace erased

/// Overwrites the diagonal `d` of each real bidiagonal item B with its descending singular values, for B = U diag(d)
/// Vh. `e` has the n − 1 entries beside the diagonal. U and Vh, found by divide and conquer, are n x n, both real or
/// both complex, and may be `{}` with `Job::None`. The largest component of each column of U is positive. The results
/// of a failed item are NaN. In a ragged batch every size follows that of `d`.
template <Scalar R>
Event bdsdc(Queue& queue, VectorView<R> d, VectorOf<R> e, const AnyMatrix& u, const AnyMatrix& vh,
            const BdsdcOptions& options = {}, Workspace workspace = {}) {
  return erased::bdsdc(queue, d, e, u, vh, options, workspace);
}

/// The bytes of workspace that `bdsdc` needs for these arguments. Touches no data.
template <Scalar R>
std::size_t bdsdc_buffer_size(Queue& queue, VectorView<R> d, VectorOf<R> e, const AnyMatrix& u, const AnyMatrix& vh,
                              const BdsdcOptions& options = {}) {
  return erased::bdsdc_buffer_size(queue, d, e, u, vh, options);
}

}  // namespace batchlas
