#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct ExpmOptions {
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or -2 on overflow.
};

namespace erased {
extern const EntryPoint<ExpmOptions, AnyMatrix, AnyMatrix> expm;
inline constexpr BufferSize expm_buffer_size(expm);
}  // namespace erased

/// Writes the matrix exponential of each item to C, and leaves A alone. That of a failed item is NaN.
template <Scalar T>
Event expm(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const ExpmOptions& options = {}, Workspace workspace = {}) {
  return erased::expm(queue, a, c, options, workspace);
}

/// The bytes of workspace that `expm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t expm_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const ExpmOptions& options = {}) {
  return erased::expm_buffer_size(queue, a, c, options);
}

}  // namespace batchlas
