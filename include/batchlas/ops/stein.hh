#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SteinOptions {
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or how many of `w` are no eigenvalues.
};

namespace erased {
extern const EntryPoint<SteinOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> stein;
inline constexpr BufferSize stein_buffer_size(stein);
}  // namespace erased

/// Finds orthonormal eigenvectors of each real symmetric tridiagonal item for the k <= n ascending eigenvalues `w`,
/// however close those are. `d` is the diagonal, and `e` has the n − 1 entries beside it. `z` is n x k, and real or
/// complex. The largest component of each column is positive. The results of a failed item are NaN.
template <Scalar R>
Event stein(Queue& queue, VectorView<R> d, VectorOf<R> e, VectorOf<R> w, const AnyMatrix& z,
            const SteinOptions& options = {}, Workspace workspace = {}) {
  return erased::stein(queue, d, e, w, z, options, workspace);
}

/// The bytes of workspace that `stein` needs for these arguments. Touches no data.
template <Scalar R>
std::size_t stein_buffer_size(Queue& queue, VectorView<R> d, VectorOf<R> e, VectorOf<R> w, const AnyMatrix& z,
                              const SteinOptions& options = {}) {
  return erased::stein_buffer_size(queue, d, e, w, z, options);
}

}  // namespace batchlas
