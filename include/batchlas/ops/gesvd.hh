#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GesvdOptions {
  Job jobu = Job::Thin;
  Job jobvh = Job::Thin;
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or positive if it did not converge.
};

namespace erased {
extern const EntryPoint<GesvdOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> gesvd;
inline constexpr BufferSize gesvd_buffer_size(gesvd);
}  // namespace erased

/// The singular value decomposition A = U diag(s) Vh of each m x n item, which is left alone. `s` has k = min(m, n)
/// entries, descending. U has k columns, or m with `Job::All`, and Vh has k rows, or n; one that is not wanted may be
/// `{}`. The largest component of each column of U is real and positive, as is that of each row of Vh that has no such
/// column. The results of a failed item are NaN. In a ragged batch they take their sizes from A.
template <Scalar T>
Event gesvd(Queue& queue, MatrixView<T> a, VectorView<Real<T>> s, MatrixView<std::remove_const_t<T>> u,
            MatrixView<std::remove_const_t<T>> vh, const GesvdOptions& options = {}, Workspace workspace = {}) {
  return erased::gesvd(queue, a, s, u, vh, options, workspace);
}

/// The bytes of workspace that `gesvd` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gesvd_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> s,
                              MatrixView<std::remove_const_t<T>> u, MatrixView<std::remove_const_t<T>> vh,
                              const GesvdOptions& options = {}) {
  return erased::gesvd_buffer_size(queue, a, s, u, vh, options);
}

}  // namespace batchlas
