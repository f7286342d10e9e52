#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct InvOptions {
  Span<int32_t> info{};  ///< Per item: 0, the first k from 1 where U(k, k) is 0 or not finite, or -2 on overflow.
};

namespace erased {
extern const EntryPoint<InvOptions, AnyMatrix, AnyMatrix> inv;
inline constexpr BufferSize inv_buffer_size(inv);
}  // namespace erased

/// Writes the inverse of each item to C, and leaves A alone. That of a failed item is NaN.
template <Scalar T>
Event inv(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const InvOptions& options = {}, Workspace workspace = {}) {
  return erased::inv(queue, a, c, options, workspace);
}

/// The bytes of workspace that `inv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t inv_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const InvOptions& options = {}) {
  return erased::inv_buffer_size(queue, a, c, options);
}

}  // namespace batchlas
