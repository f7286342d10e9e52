#pragma once

#include "batchlas/ops/hetrs.hh"

namespace batchlas {

using SytrsOptions = HetrsOptions;

namespace erased {
extern const EntryPoint<SytrsOptions, AnyMatrix, AnyMatrix, Span<const int32_t>> sytrs;
inline constexpr BufferSize sytrs_buffer_size(sytrs);
}  // namespace erased

/// As `hetrs`, with the factors of `sytrf`.
template <Scalar T>
Event sytrs(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<const int32_t> pivots, const SytrsOptions& options = {},
            Workspace workspace = {}) {
  return erased::sytrs(queue, a, b, pivots, options, workspace);
}

/// The bytes of workspace that `sytrs` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sytrs_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<const int32_t> pivots,
                              const SytrsOptions& options = {}) {
  return erased::sytrs_buffer_size(queue, a, b, pivots, options);
}

}  // namespace batchlas
