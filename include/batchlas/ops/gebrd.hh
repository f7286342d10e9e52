#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GebrdOptions {
  AnyMatrix out{};  ///< Takes what would overwrite A, which is left alone.
};

namespace erased {
extern const EntryPoint<GebrdOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> gebrd;
inline constexpr BufferSize gebrd_buffer_size(gebrd);
}  // namespace erased

/// Reduces each m x n item to a real bidiagonal matrix B = Qᴴ A P, which is upper if m >= n and else lower. Its
/// diagonal `d` has k = min(m, n) entries, and `e` the k − 1 beside it. A and the k entries of `tauq` and of `taup`
/// then hold B and the reflectors of Q and P in LAPACK's layout, for `ormbr`. If an item is not finite, its `d` and `e`
/// are NaN.
template <Scalar T>
Event gebrd(Queue& queue, MatrixView<T> a, VectorView<Real<T>> d, VectorView<Real<T>> e,
            VectorView<std::remove_const_t<T>> tauq, VectorView<std::remove_const_t<T>> taup,
            const GebrdOptions& options = {}, Workspace workspace = {}) {
  return erased::gebrd(queue, a, d, e, tauq, taup, options, workspace);
}

/// The bytes of workspace that `gebrd` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gebrd_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> d, VectorView<Real<T>> e,
                              VectorView<std::remove_const_t<T>> tauq, VectorView<std::remove_const_t<T>> taup,
                              const GebrdOptions& options = {}) {
  return erased::gebrd_buffer_size(queue, a, d, e, tauq, taup, options);
}

}  // namespace batchlas
