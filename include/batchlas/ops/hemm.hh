#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct HemmOptions {
  Number alpha = 1;
  Number beta = 0;
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<HemmOptions, AnyMatrix, AnyMatrix, AnyMatrix> hemm;
inline constexpr BufferSize hemm_buffer_size(hemm);
}  // namespace erased

/// C = alpha A B + beta C, or alpha B A + beta C on the right side, for a Hermitian A read from its `uplo` triangle.
template <Scalar T>
Event hemm(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const HemmOptions& options = {},
           Workspace workspace = {}) {
  return erased::hemm(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `hemm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t hemm_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                             const HemmOptions& options = {}) {
  return erased::hemm_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
