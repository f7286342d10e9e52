#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct DetOptions {
  AnyMatrix logs{};  ///< A vector of one real element: takes log |det|, and `dets` then takes det / |det|, or 0.
};

namespace erased {
extern const EntryPoint<DetOptions, AnyMatrix, AnyMatrix> det;
inline constexpr BufferSize det_buffer_size(det);
}  // namespace erased

/// The determinant of each item, in a vector of one element. It overflows or underflows only where the result does. It
/// is 0 for a singular item, and NaN for one that is not finite.
template <Scalar T>
Event det(Queue& queue, MatrixOf<T> a, VectorView<T> dets, const DetOptions& options = {}, Workspace workspace = {}) {
  return erased::det(queue, a, dets, options, workspace);
}

/// The bytes of workspace that `det` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t det_buffer_size(Queue& queue, MatrixOf<T> a, VectorView<T> dets, const DetOptions& options = {}) {
  return erased::det_buffer_size(queue, a, dets, options);
}

}  // namespace batchlas
