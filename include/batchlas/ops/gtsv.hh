#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GtsvOptions {
  Span<int32_t> info{};  ///< Per item: 0, the first k from 1 where U(k, k) is 0 or not finite, or -2 on overflow.
  AnyMatrix out{};       ///< Takes X (NaN where `info` is positive), and B is left alone.
};

namespace erased {
extern const EntryPoint<GtsvOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> gtsv;
inline constexpr BufferSize gtsv_buffer_size(gtsv);
}  // namespace erased

/// Solves A X = B by partial pivoting, where each item of A is tridiagonal, with `dl` below its diagonal `d` and `du`
/// above. X overwrites B, unless `info` is positive. Unlike in LAPACK, the diagonals are left alone.
template <Scalar T>
Event gtsv(Queue& queue, VectorOf<T> dl, VectorOf<T> d, VectorOf<T> du, MatrixView<T> b,
           const GtsvOptions& options = {}, Workspace workspace = {}) {
  return erased::gtsv(queue, dl, d, du, b, options, workspace);
}

/// The bytes of workspace that `gtsv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gtsv_buffer_size(Queue& queue, VectorOf<T> dl, VectorOf<T> d, VectorOf<T> du, MatrixView<T> b,
                             const GtsvOptions& options = {}) {
  return erased::gtsv_buffer_size(queue, dl, d, du, b, options);
}

}  // namespace batchlas
