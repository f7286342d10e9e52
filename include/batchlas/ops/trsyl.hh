#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct TrsylOptions {
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  int64_t sign = 1;       ///< 1 or -1.
  bool discrete = false;  ///< The equation is op(A) X op(B) + sign X = C.
  /// Per item: 0, 1 if the equation is singular to working precision, -1 for input that is not finite, or -2 on
  /// overflow.
  Span<int32_t> info{};
  AnyMatrix out{};  ///< Takes X, and C is left alone.
};

namespace erased {
extern const EntryPoint<TrsylOptions, AnyMatrix, AnyMatrix, AnyMatrix> trsyl;
inline constexpr BufferSize trsyl_buffer_size(trsyl);
}  // namespace erased

/// Overwrites each C with the solution of the Sylvester equation op(A) X + sign X op(B) = C. A and B are upper
/// triangular, and real ones may have 2 x 2 blocks on their diagonals, as from `gees`. Nothing is read below their
/// first subdiagonals, or below the diagonals of complex ones. The solution of a failed item is NaN.
template <Scalar T>
Event trsyl(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c, const TrsylOptions& options = {},
            Workspace workspace = {}) {
  return erased::trsyl(queue, a, b, c, options, workspace);
}

/// The bytes of workspace that `trsyl` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t trsyl_buffer_size(Queue& queue, MatrixOf<T> a, MatrixOf<T> b, MatrixView<T> c,
                              const TrsylOptions& options = {}) {
  return erased::trsyl_buffer_size(queue, a, b, c, options);
}

}  // namespace batchlas
