#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SytrdSb2stOptions {
  AnyMatrix reflectors{};  ///< If given, n x n: takes Q below its diagonal, for `ormtr_sb2st`.
};

namespace erased {
extern const EntryPoint<SytrdSb2stOptions, AnyMatrix, AnyMatrix, AnyMatrix> sytrd_sb2st;
inline constexpr BufferSize sytrd_sb2st_buffer_size(sytrd_sb2st);
}  // namespace erased

/// Reduces each Hermitian band matrix B, stored as `sytrd_sy2sb` leaves it, to a real tridiagonal matrix T = Qᴴ B Q
/// with the diagonal `d` and n − 1 entries `e` beside it. Q is the product, by columns and then downwards, of
/// reflectors of kd rows each. Those of column j start in row j + 1, and each has its tau in place of its leading 1. If
/// an item is not finite, its `d` and `e` are NaN.
template <Scalar T>
Event sytrd_sb2st(Queue& queue, MatrixView<T> band, VectorView<Real<T>> d, VectorView<Real<T>> e,
                  const SytrdSb2stOptions& options = {}, Workspace workspace = {}) {
  return erased::sytrd_sb2st(queue, band, d, e, options, workspace);
}

/// The bytes of workspace that `sytrd_sb2st` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sytrd_sb2st_buffer_size(Queue& queue, MatrixView<T> band, VectorView<Real<T>> d, VectorView<Real<T>> e,
                                    const SytrdSb2stOptions& options = {}) {
  return erased::sytrd_sb2st_buffer_size(queue, band, d, e, options);
}

}  // namespace batchlas
