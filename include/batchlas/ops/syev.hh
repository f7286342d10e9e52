#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SyevOptions {
  Job jobz = Job::Vectors;
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or positive if it did not converge.
  AnyMatrix out{};       ///< Takes the eigenvectors, and A is left alone.
};

namespace erased {
extern const EntryPoint<SyevOptions, AnyMatrix, AnyMatrix> syev;
inline constexpr BufferSize syev_buffer_size(syev);
}  // namespace erased

/// Eigenvalues, ascending in `w`, of each real symmetric or Hermitian item, read from its `uplo` triangle. Orthonormal
/// eigenvectors overwrite the columns of A; each has its largest component real and positive. With `Job::None` A is
/// left alone. The results of a failed item are NaN. In a ragged batch they take their sizes from A.
template <Scalar T>
Event syev(Queue& queue, MatrixView<T> a, VectorView<Real<T>> w, const SyevOptions& options = {},
           Workspace workspace = {}) {
  return erased::syev(queue, a, w, options, workspace);
}

/// The bytes of workspace that `syev` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t syev_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> w, const SyevOptions& options = {}) {
  return erased::syev_buffer_size(queue, a, w, options);
}

}  // namespace batchlas
