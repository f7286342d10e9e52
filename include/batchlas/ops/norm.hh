#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct NormOptions {
  Norm kind = Norm::Frobenius;
};

namespace erased {
extern const EntryPoint<NormOptions, AnyMatrix, AnyMatrix> norm;
inline constexpr BufferSize norm_buffer_size(norm);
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
