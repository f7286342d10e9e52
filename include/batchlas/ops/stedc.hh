#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct StedcOptions {
  Job jobz = Job::Vectors;
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or positive if it did not converge.
  AnyMatrix out{};       ///< A vector that takes the values, and `d` is left alone.
};

namespace erased {
extern const EntryPoint<StedcOptions, AnyMatrix, AnyMatrix, AnyMatrix> stedc;
inline constexpr BufferSize stedc_buffer_size(stedc);
}  // namespace erased

/// Overwrites the diagonal `d` of each real symmetric tridiagonal item with its ascending eigenvalues. `e` has the n −
/// 1 entries beside the diagonal. Orthonormal eigenvectors, found by divide and conquer, go to the columns of `z`,
/// which is real or complex and may be `{}` with `Job::None`. The largest component of each is positive. The results of
/// a failed item are NaN. In a ragged batch every size follows that of `d`.
template <Scalar R>
Event stedc(Queue& queue, VectorView<R> d, VectorOf<R> e, const AnyMatrix& z, const StedcOptions& options = {},
            Workspace workspace = {}) {
  return erased::stedc(queue, d, e, z, options, workspace);
}

/// The bytes of workspace that `stedc` needs for these arguments. Touches no data.
template <Scalar R>
std::size_t stedc_buffer_size(Queue& queue, VectorView<R> d, VectorOf<R> e, const AnyMatrix& z,
                              const StedcOptions& options = {}) {
  return erased::stedc_buffer_size(queue, d, e, z, options);
}

}  // namespace batchlas
