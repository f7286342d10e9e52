#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct Syr2kOptions {
  Number alpha = 1;
  Number beta = 0;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<Syr2kOptions, AnyMatrix, AnyMatrix, AnyMatrix> syr2k;
inline constexpr BufferSize syr2k_buffer_size(syr2k);
}  // namespace erased

/// The `uplo` triangle of C = alpha (A Bᵀ + B Aᵀ) + beta C, or of alpha (Aᵀ B + Bᵀ A) + beta C if transposed. Complex
/// items do not take `ConjTrans`.
template <Scalar T>
Event syr2k(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const Syr2kOptions& options = {},
            Workspace workspace = {}) {
  return erased::syr2k(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `syr2k` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t syr2k_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                              const Syr2kOptions& options = {}) {
  return erased::syr2k_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
