#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct TransposeOptions {
  bool conjugate = false;
};

namespace erased {
extern const EntryPoint<TransposeOptions, AnyMatrix, AnyMatrix> transpose;
inline constexpr BufferSize transpose_buffer_size(transpose);
}  // namespace erased

/// B = Aᵀ, or Aᴴ with `conjugate`, for each item.
template <Scalar T>
Event transpose(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const TransposeOptions& options = {},
                Workspace workspace = {}) {
  return erased::transpose(queue, a, b, options, workspace);
}

/// The bytes of workspace that `transpose` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t transpose_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const TransposeOptions& options = {}) {
  return erased::transpose_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
