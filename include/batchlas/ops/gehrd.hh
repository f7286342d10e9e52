#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GehrdOptions {
  AnyMatrix out{};  ///< Takes what would overwrite A, which is left alone.
  AnyMatrix q{};    ///< If given, takes Q itself.
};

namespace erased {
extern const EntryPoint<GehrdOptions, AnyMatrix, AnyMatrix> gehrd;
inline constexpr BufferSize gehrd_buffer_size(gehrd);
}  // namespace erased

/// Reduces each square item to the upper Hessenberg matrix H = Qᴴ A Q, which is zero below its first subdiagonal. A and
/// the n − 1 entries of `tau` then hold H and the reflectors of Q in LAPACK's layout, and `ormtr` applies Q. If an item
/// is not finite, its results are NaN.
template <Scalar T>
Event gehrd(Queue& queue, MatrixView<T> a, VectorView<std::remove_const_t<T>> tau, const GehrdOptions& options = {},
            Workspace workspace = {}) {
  return erased::gehrd(queue, a, tau, options, workspace);
}

/// The bytes of workspace that `gehrd` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gehrd_buffer_size(Queue& queue, MatrixView<T> a, VectorView<std::remove_const_t<T>> tau,
                              const GehrdOptions& options = {}) {
  return erased::gehrd_buffer_size(queue, a, tau, options);
}

}  // namespace batchlas
