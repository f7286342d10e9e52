#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct HerkOptions {
  Number alpha = 1;
  Number beta = 0;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<HerkOptions, AnyMatrix, AnyMatrix> herk;
inline constexpr BufferSize herk_buffer_size(herk);
}  // namespace erased

/// The `uplo` triangle of C = alpha A Aᴴ + beta C, or of alpha Aᴴ A + beta C with `ConjTrans`. Alpha and beta are real,
/// and so is the diagonal. Complex items do not take `Trans`.
template <Scalar T>
Event herk(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const HerkOptions& options = {}, Workspace workspace = {}) {
  return erased::herk(queue, a, c, options, workspace);
}

/// The bytes of workspace that `herk` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t herk_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const HerkOptions& options = {}) {
  return erased::herk_buffer_size(queue, a, c, options);
}

}  // namespace batchlas
