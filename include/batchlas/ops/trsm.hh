#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct TrsmOptions {
  Number alpha = 1;
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  Diag diag = Diag::NonUnit;
  AnyMatrix out{};  ///< Takes X, and B is left alone.
};

namespace erased {
extern const EntryPoint<TrsmOptions, AnyMatrix, AnyMatrix> trsm;
inline constexpr BufferSize trsm_buffer_size(trsm);
}  // namespace erased

/// Overwrites B with the X of op(A) X = alpha B, or of X op(A) = alpha B on the right side, for the `uplo` triangle A.
/// As in BLAS, a zero on the diagonal is not reported: it gives that item infinities or NaN.
template <Scalar T>
Event trsm(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const TrsmOptions& options = {}, Workspace workspace = {}) {
  return erased::trsm(queue, a, b, options, workspace);
}

/// The bytes of workspace that `trsm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t trsm_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const TrsmOptions& options = {}) {
  return erased::trsm_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
