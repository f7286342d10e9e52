#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PotrsOptions {
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};  ///< Takes X, and B is left alone.
};

namespace erased {
extern const EntryPoint<PotrsOptions, AnyMatrix, AnyMatrix> potrs;
inline constexpr BufferSize potrs_buffer_size(potrs);
}  // namespace erased

/// Solves A X = B for each item, where the `uplo` triangle of `a` is the factor of A from `potrf`. X overwrites B.
template <Scalar T>
Event potrs(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const PotrsOptions& options = {}, Workspace workspace = {}) {
  return erased::potrs(queue, a, b, options, workspace);
}

/// The bytes of workspace that `potrs` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t potrs_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const PotrsOptions& options = {}) {
  return erased::potrs_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
