#pragma once

#include "batchlas/flags.hh"
#include "batchlas/queue.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct NormOptions {
  Norm kind = Norm::Frobenius;
};

namespace erased {
Event norm(Queue& queue, const AnyMatrix& a, const AnyMatrix& norms, const NormOptions& options = {},
           Workspace workspace = {});
std::size_t norm_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& norms, const NormOptions& options = {});
}  // namespace erased

/// The norm of each item, in a vector of one element. It overflows or underflows only where the result does. It is NaN
/// for an item that holds NaN, or with `Norm::Spectral` an infinity, and 0 for an empty one.
template <Scalar T>
Event norm(Queue& queue, MatrixView<T> a, VectorView<Real<T>> norms, const NormOptions& options = {},
           Workspace workspace = {}) {
  return erased::norm(queue, a, norms, options, workspace);
}

/// The bytes of workspace that `norm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t norm_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> norms,
                             const NormOptions& options = {}) {
  return erased::norm_buffer_size(queue, a, norms, options);
}

}  // namespace batchlas
