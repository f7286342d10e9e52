#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PbtrfOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: 0, or the order of the first minor that is not positive definite.
  AnyMatrix out{};       ///< Takes the factor, and `ab` is left alone.
};

namespace erased {
extern const EntryPoint<PbtrfOptions, AnyMatrix> pbtrf;
inline constexpr BufferSize pbtrf_buffer_size(pbtrf);
}  // namespace erased

/// Overwrites each Hermitian positive definite n x n band matrix A with its Cholesky factor. As in LAPACK and SciPy,
/// `ab` is (kd + 1) x n. It holds A(i, j) of the lower triangle at (i - j, j), or of the upper one at (kd + i - j, j).
/// Places that stand for no entry are neither used nor changed.
template <Scalar T>
Event pbtrf(Queue& queue, MatrixView<T> ab, const PbtrfOptions& options = {}, Workspace workspace = {}) {
  return erased::pbtrf(queue, ab, options, workspace);
}

/// The bytes of workspace that `pbtrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t pbtrf_buffer_size(Queue& queue, MatrixView<T> ab, const PbtrfOptions& options = {}) {
  return erased::pbtrf_buffer_size(queue, ab, options);
}

}  // namespace batchlas
