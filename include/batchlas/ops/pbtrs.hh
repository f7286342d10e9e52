#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PbtrsOptions {
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};  ///< Takes X, and B is left alone.
};

namespace erased {
extern const EntryPoint<PbtrsOptions, AnyMatrix, AnyMatrix> pbtrs;
inline constexpr BufferSize pbtrs_buffer_size(pbtrs);
}  // namespace erased

/// Solves A X = B for each item, where `ab` is the Cholesky factor of A from `pbtrf`. X overwrites B.
template <Scalar T>
Event pbtrs(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, const PbtrsOptions& options = {}, Workspace workspace = {}) {
  return erased::pbtrs(queue, ab, b, options, workspace);
}

/// The bytes of workspace that `pbtrs` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t pbtrs_buffer_size(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, const PbtrsOptions& options = {}) {
  return erased::pbtrs_buffer_size(queue, ab, b, options);
}

}  // namespace batchlas
