#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GemvOptions {
  Number alpha = 1;
  Number beta = 0;
  Transpose transA = Transpose::NoTrans;
  AnyMatrix out{};  ///< A vector that takes the result, and y is left alone.
};

namespace erased {
extern const EntryPoint<GemvOptions, AnyMatrix, AnyMatrix, AnyMatrix> gemv;
inline constexpr BufferSize gemv_buffer_size(gemv);
}  // namespace erased

/// y = alpha op(A) x + beta y for each item. With beta = 0 it does not read y, and with alpha = 0 neither A nor x.
template <Scalar T>
Event gemv(Queue& queue, MatrixOf<T> a, VectorOf<T> x, VectorView<T> y, const GemvOptions& options = {},
           Workspace workspace = {}) {
  return erased::gemv(queue, a, x, y, options, workspace);
}

/// The bytes of workspace that `gemv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gemv_buffer_size(Queue& queue, MatrixOf<T> a, VectorOf<T> x, VectorView<T> y,
                             const GemvOptions& options = {}) {
  return erased::gemv_buffer_size(queue, a, x, y, options);
}

}  // namespace batchlas
