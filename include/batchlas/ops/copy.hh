#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct CopyOptions {
  bool conjugate = false;
};

namespace erased {
/// Takes any strides, and also copies `I32` to `I32`.
extern const EntryPoint<CopyOptions, AnyMatrix, AnyMatrix> copy;
inline constexpr BufferSize copy_buffer_size(copy);
}  // namespace erased

/// B = A for each item, rounded to B's type. Both are matrices or vectors on the queue's device, of any two scalar
/// types. A real B takes the real parts.
inline Event copy(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const CopyOptions& options = {},
                  Workspace workspace = {}) {
  return erased::copy(queue, a, b, options, workspace);
}

/// The bytes of workspace that `copy` needs for these arguments. Touches no data.
inline std::size_t copy_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b,
                                    const CopyOptions& options = {}) {
  return erased::copy_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
