#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PotrfOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: 0, or the order of the first minor that is not finite and positive definite.
  AnyMatrix out{};       ///< Takes the factor, and A is left alone.
  bool fill = false;     ///< Writes whole matrices: zeros in the other triangle, and NaN throughout a failed item.
};

namespace erased {
extern const EntryPoint<PotrfOptions, AnyMatrix> potrf;
inline constexpr BufferSize potrf_buffer_size(potrf);
}  // namespace erased

/// Overwrites the `uplo` triangle of each Hermitian positive definite item with its Cholesky factor: A = L Lᴴ or Uᴴ U.
template <Scalar T>
Event potrf(Queue& queue, MatrixView<T> a, const PotrfOptions& options = {}, Workspace workspace = {}) {
  return erased::potrf(queue, a, options, workspace);
}

/// The bytes of workspace that `potrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t potrf_buffer_size(Queue& queue, MatrixView<T> a, const PotrfOptions& options = {}) {
  return erased::potrf_buffer_size(queue, a, options);
}

}  // namespace batchlas
