#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct HesvOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: as for `hetrf`, or -2 if X overflows.
  AnyMatrix out{};       ///< Takes X (NaN where `info` is positive), and both A and B are left alone.
  bool bounded = true;   ///< As for `hetrf`, and so are the two counts.
  Span<int32_t> positive{};
  Span<int32_t> negative{};
};

namespace erased {
extern const EntryPoint<HesvOptions, AnyMatrix, AnyMatrix, Span<int32_t>> hesv;
inline constexpr BufferSize hesv_buffer_size(hesv);
}  // namespace erased

/// Solves A X = B for each Hermitian item. X overwrites B, and the `uplo` triangle of A and `pivots` take the factors
/// as from `hetrf`. `pivots` may be empty if they are not wanted. An item whose `info` is positive keeps its B.
template <Scalar T>
Event hesv(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<int32_t> pivots, const HesvOptions& options = {},
           Workspace workspace = {}) {
  return erased::hesv(queue, a, b, pivots, options, workspace);
}

/// The bytes of workspace that `hesv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t hesv_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<int32_t> pivots,
                             const HesvOptions& options = {}) {
  return erased::hesv_buffer_size(queue, a, b, pivots, options);
}

}  // namespace batchlas
