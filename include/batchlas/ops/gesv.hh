#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GesvOptions {
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};  ///< Per item: as for `getrf`, or -2 if X overflows.
  AnyMatrix out{};       ///< Takes X (NaN for a failed item), and both A and B are left alone.
};

namespace erased {
extern const EntryPoint<GesvOptions, AnyMatrix, AnyMatrix, Span<int32_t>> gesv;
inline constexpr BufferSize gesv_buffer_size(gesv);
}  // namespace erased

/// Solves op(A) X = B for each item. X overwrites B, and A and `pivots` take the factors of A as from `getrf`.
/// `pivots` may be empty if they are not wanted. An item whose `info` is positive keeps its B.
template <Scalar T>
Event gesv(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<int32_t> pivots, const GesvOptions& options = {},
           Workspace workspace = {}) {
  return erased::gesv(queue, a, b, pivots, options, workspace);
}

/// The bytes of workspace that `gesv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gesv_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<int32_t> pivots,
                             const GesvOptions& options = {}) {
  return erased::gesv_buffer_size(queue, a, b, pivots, options);
}

}  // namespace batchlas
