#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SymmOptions {
  Number alpha = 1;
  Number beta = 0;
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<SymmOptions, AnyMatrix, AnyMatrix, AnyMatrix> symm;
inline constexpr BufferSize symm_buffer_size(symm);
}  // namespace erased

/// C = alpha A B + beta C, or alpha B A + beta C on the right side, for a symmetric A read from its `uplo` triangle.
template <Scalar T>
Event symm(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const SymmOptions& options = {},
           Workspace workspace = {}) {
  return erased::symm(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `symm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t symm_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                             const SymmOptions& options = {}) {
  return erased::symm_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
