#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GemmOptions {
  Number alpha = 1;
  Number beta = 0;
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  Precision precision = Precision::Exact;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<GemmOptions, AnyMatrix, AnyMatrix, AnyMatrix> gemm;
inline constexpr BufferSize gemm_buffer_size(gemm);
}  // namespace erased

/// C = alpha op(A) op(B) + beta C for each item. With beta = 0 it does not read C, and with alpha = 0 neither A nor B.
template <Scalar T>
Event gemm(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const GemmOptions& options = {},
           Workspace workspace = {}) {
  return erased::gemm(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `gemm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gemm_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                             const GemmOptions& options = {}) {
  return erased::gemm_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
