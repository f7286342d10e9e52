#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct Her2kOptions {
  Number alpha = 1;
  Number beta = 0;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<Her2kOptions, AnyMatrix, AnyMatrix, AnyMatrix> her2k;
inline constexpr BufferSize her2k_buffer_size(her2k);
}  // namespace erased

/// The `uplo` triangle of C = P + Pᴴ + beta C, where P is alpha A Bᴴ, or alpha Aᴴ B with `ConjTrans`. Beta is real, and
/// so is the diagonal. Complex items do not take `Trans`.
template <Scalar T>
Event her2k(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const Her2kOptions& options = {},
            Workspace workspace = {}) {
  return erased::her2k(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `her2k` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t her2k_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                              const Her2kOptions& options = {}) {
  return erased::her2k_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
