#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SygvOptions {
  Job jobz = Job::Vectors;
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};  ///< Per item: as for `syev`, or n plus the `info` of `potrf` on B.
  AnyMatrix out{};       ///< Takes the eigenvectors, and A is left alone.
};

namespace erased {
extern const EntryPoint<SygvOptions, AnyMatrix, AnyMatrix, AnyMatrix> sygv;
inline constexpr BufferSize sygv_buffer_size(sygv);
}  // namespace erased

/// Solves A x = λ B x for Hermitian A and positive definite B, read from their `uplo` triangles. The eigenvalues ascend
/// in `w`. Eigenvectors X with Xᴴ B X = I overwrite A; each has its largest component real and positive. B is left
/// alone, as is A with `Job::None`. The results of a failed item are NaN.
template <Scalar T>
Event sygv(Queue& queue, MatrixView<T> a, MatrixOf<T> b, VectorView<Real<T>> w, const SygvOptions& options = {},
           Workspace workspace = {}) {
  return erased::sygv(queue, a, b, w, options, workspace);
}

/// The bytes of workspace that `sygv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sygv_buffer_size(Queue& queue, MatrixView<T> a, MatrixOf<T> b, VectorView<Real<T>> w,
                             const SygvOptions& options = {}) {
  return erased::sygv_buffer_size(queue, a, b, w, options);
}

}  // namespace batchlas
