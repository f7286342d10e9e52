#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct ElementwiseOptions {
  Combine combine = Combine::Add;
  Number alpha = 1;
  Number beta = 1;
  AnyMatrix out{};  ///< Takes the result, and B is left alone.
};

namespace erased {
extern const EntryPoint<ElementwiseOptions, AnyMatrix, AnyMatrix> elementwise;
inline constexpr BufferSize elementwise_buffer_size(elementwise);
}  // namespace erased

/// Overwrites B with alpha A plus, times or over beta B, entry by entry. A sum does not read an operand whose factor
/// is 0. A may be the very elements that are written.
template <Scalar T>
Event elementwise(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const ElementwiseOptions& options = {},
                  Workspace workspace = {}) {
  return erased::elementwise(queue, a, b, options, workspace);
}

/// The bytes of workspace that `elementwise` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t elementwise_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b,
                                    const ElementwiseOptions& options = {}) {
  return erased::elementwise_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
