#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PosvOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: as for `potrf`, or -2 if X overflows.
  AnyMatrix out{};       ///< Takes X (NaN where `info` is positive), and both A and B are left alone.
};

namespace erased {
extern const EntryPoint<PosvOptions, AnyMatrix, AnyMatrix> posv;
inline constexpr BufferSize posv_buffer_size(posv);
}  // namespace erased

/// Solves A X = B for each Hermitian positive definite item. X overwrites B, and the Cholesky factor the `uplo`
/// triangle of A. An item whose `info` is positive keeps its B.
template <Scalar T>
Event posv(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const PosvOptions& options = {}, Workspace workspace = {}) {
  return erased::posv(queue, a, b, options, workspace);
}

/// The bytes of workspace that `posv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t posv_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const PosvOptions& options = {}) {
  return erased::posv_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
