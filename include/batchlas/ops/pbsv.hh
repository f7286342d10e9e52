#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PbsvOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: as for `pbtrf`.
  AnyMatrix out{};       ///< Takes X (NaN for a failed item), and both `ab` and B are left alone.
};

namespace erased {
extern const EntryPoint<PbsvOptions, AnyMatrix, AnyMatrix> pbsv;
inline constexpr BufferSize pbsv_buffer_size(pbsv);
}  // namespace erased

/// Solves A X = B for each Hermitian positive definite band matrix A, which is stored as for `pbtrf`. X overwrites B,
/// and the Cholesky factor overwrites `ab`. An item whose `info` is positive keeps its B.
template <Scalar T>
Event pbsv(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, const PbsvOptions& options = {}, Workspace workspace = {}) {
  return erased::pbsv(queue, ab, b, options, workspace);
}

/// The bytes of workspace that `pbsv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t pbsv_buffer_size(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, const PbsvOptions& options = {}) {
  return erased::pbsv_buffer_size(queue, ab, b, options);
}

}  // namespace batchlas
