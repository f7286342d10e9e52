#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct SytrdOptions {
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};  ///< Takes what would overwrite A, which is left alone.
};

namespace erased {
extern const EntryPoint<SytrdOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> sytrd;
inline constexpr BufferSize sytrd_buffer_size(sytrd);
}  // namespace erased

/// Reduces each Hermitian item to a real tridiagonal matrix T = Qᴴ A Q, with the diagonal `d` and n − 1 entries `e`
/// beside it. The `uplo` triangle of A and the n − 1 entries of `tau` then hold T and the reflectors of Q in LAPACK's
/// layout, for `ormtr`. If an item is not finite, its `d` and `e` are NaN.
template <Scalar T>
Event sytrd(Queue& queue, MatrixView<T> a, VectorView<Real<T>> d, VectorView<Real<T>> e,
            VectorView<std::remove_const_t<T>> tau, const SytrdOptions& options = {}, Workspace workspace = {}) {
  return erased::sytrd(queue, a, d, e, tau, options, workspace);
}

/// The bytes of workspace that `sytrd` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t sytrd_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> d, VectorView<Real<T>> e,
                              VectorView<std::remove_const_t<T>> tau, const SytrdOptions& options = {}) {
  return erased::sytrd_buffer_size(queue, a, d, e, tau, options);
}

}  // namespace batchlas
