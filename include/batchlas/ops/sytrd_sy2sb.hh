#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SytrdSy2sbOptions {
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};  ///< Takes what would overwrite A, which is left alone.
};

namespace erased {
extern const EntryPoint<SytrdSy2sbOptions, AnyMatrix, AnyMatrix, AnyMatrix> sytrd_sy2sb;
inline constexpr BufferSize sytrd_sy2sb_buffer_size(sytrd_sy2sb);
}  // namespace erased

/// Reduces each Hermitian item to a band matrix B = Qᴴ A Q with kd >= 1 diagonals on each side of the main one. `band`
/// is (kd + 1) x n, and takes B(i + j, j) at (i, j), whatever `uplo` is, and zeros where i + j >= n. The `uplo`
/// triangle of A beyond the band and the max(n − kd, 0) entries of `tau` then hold the reflectors of Q, for
/// `ormtr_sy2sb`.
template <Scalar T>
Event sytrd_sy2sb(Queue& queue, MatrixView<T> a, MatrixView<std::remove_const_t<T>> band,
                  VectorView<std::remove_const_t<T>> tau, const SytrdSy2sbOptions& options = {},
                  Workspace workspace = {}) {
  return erased::sytrd_sy2sb(queue, a, band, tau, options, workspace);
}

/// The bytes of workspace that `sytrd_sy2sb` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sytrd_sy2sb_buffer_size(Queue& queue, MatrixView<T> a, MatrixView<std::remove_const_t<T>> band,
                                    VectorView<std::remove_const_t<T>> tau, const SytrdSy2sbOptions& options = {}) {
  return erased::sytrd_sy2sb_buffer_size(queue, a, band, tau, options);
}

}  // namespace batchlas
