#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct TrmmOptions {
  Number alpha = 1;
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  Diag diag = Diag::NonUnit;
};

namespace erased {
extern const EntryPoint<TrmmOptions, AnyMatrix, AnyMatrix, AnyMatrix> trmm;
inline constexpr BufferSize trmm_buffer_size(trmm);
}  // namespace erased

/// C = alpha op(A) B, or alpha B op(A) on the right side, for the `uplo` triangle A. Unlike in BLAS, B is left alone.
template <Scalar T>
Event trmm(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const TrmmOptions& options = {},
           Workspace workspace = {}) {
  return erased::trmm(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `trmm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t trmm_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                             const TrmmOptions& options = {}) {
  return erased::trmm_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
