#pragma once

#include "batchlas/ops/hetrf.hh"

namespace batchlas {

using SytrfOptions = HetrfOptions;

namespace erased {
extern const EntryPoint<SytrfOptions, AnyMatrix, Span<int32_t>> sytrf;
inline constexpr BufferSize sytrf_buffer_size(sytrf);
}  // namespace erased

/// As `hetrf`, for symmetric items: A = L D Lᵀ or U D Uᵀ. A complex one has no `positive` and `negative` counts.
template <Scalar T>
Event sytrf(Queue& queue, MatrixView<T> a, Span<int32_t> pivots, const SytrfOptions& options = {},
            Workspace workspace = {}) {
  return erased::sytrf(queue, a, pivots, options, workspace);
}

/// The bytes of workspace that `sytrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sytrf_buffer_size(Queue& queue, MatrixView<T> a, Span<int32_t> pivots, const SytrfOptions& options = {}) {
  return erased::sytrf_buffer_size(queue, a, pivots, options);
}

}  // namespace batchlas
