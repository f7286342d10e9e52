#pragma once

#include "batchlas/ops/hesv.hh"

namespace batchlas {

using SysvOptions = HesvOptions;

namespace erased {
extern const EntryPoint<SysvOptions, AnyMatrix, AnyMatrix, Span<int32_t>> sysv;
inline constexpr BufferSize sysv_buffer_size(sysv);
}  // namespace erased

/// As `hesv`, for symmetric items. A complex one has no `positive` and `negative` counts.
template <Scalar T>
Event sysv(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<int32_t> pivots, const SysvOptions& options = {},
           Workspace workspace = {}) {
  return erased::sysv(queue, a, b, pivots, options, workspace);
}

/// The bytes of workspace that `sysv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sysv_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<int32_t> pivots,
                             const SysvOptions& options = {}) {
  return erased::sysv_buffer_size(queue, a, b, pivots, options);
}

}  // namespace batchlas
