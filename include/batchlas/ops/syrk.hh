#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SyrkOptions {
  Number alpha = 1;
  Number beta = 0;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<SyrkOptions, AnyMatrix, AnyMatrix> syrk;
inline constexpr BufferSize syrk_buffer_size(syrk);
}  // namespace erased

/// The `uplo` triangle of C = alpha A Aᵀ + beta C, or of alpha Aᵀ A + beta C if transposed. Complex items do not take
/// `ConjTrans`.
template <Scalar T>
Event syrk(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const SyrkOptions& options = {}, Workspace workspace = {}) {
  return erased::syrk(queue, a, c, options, workspace);
}

/// The bytes of workspace that `syrk` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t syrk_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const SyrkOptions& options = {}) {
  return erased::syrk_buffer_size(queue, a, c, options);
}

}  // namespace batchlas
