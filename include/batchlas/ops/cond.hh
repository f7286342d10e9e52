#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct CondOptions {
  Norm kind = Norm::One;  ///< Not `Max`.
};

namespace erased {
extern const EntryPoint<CondOptions, AnyMatrix, AnyMatrix> cond;
inline constexpr BufferSize cond_buffer_size(cond);
}  // namespace erased

/// The condition number ‖A‖ ‖A⁻¹‖ of each square item, in a vector of one element. It is computed, not estimated. It is
/// infinite for a singular item, NaN for one that holds NaN, and 0 for an empty one. With `Norm::Spectral` it is the
/// largest singular value over the smallest, of items of any shape, and NaN for one that is not finite.
template <Scalar T>
Event cond(Queue& queue, MatrixView<T> a, VectorView<Real<T>> conditions, const CondOptions& options = {},
           Workspace workspace = {}) {
  return erased::cond(queue, a, conditions, options, workspace);
}

/// The bytes of workspace that `cond` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t cond_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> conditions,
                             const CondOptions& options = {}) {
  return erased::cond_buffer_size(queue, a, conditions, options);
}

}  // namespace batchlas
