#pragma once

#include "batchlas/ops/cg.hh"

namespace batchlas {

namespace erased {
extern const EntryPoint<KrylovOptions, AnyCsr, AnyMatrix, AnyMatrix> gmres;
inline constexpr BufferSize gmres_buffer_size(gmres);
}  // namespace erased

/// Solves A x = b for each square sparse item by restarted GMRES, which keeps a vector for each iteration since the
/// last restart. The preconditioner acts on the right, so the residual never grows. Items stop and fail as in `cg`.
template <Scalar T>
Event gmres(Queue& queue, const CsrView<T>& a, VectorOf<T> b, VectorView<std::remove_const_t<T>> x,
            const KrylovOptions& options = {}, Workspace workspace = {}) {
  return erased::gmres(queue, a.erased(), b, x, options, workspace);
}

/// The bytes of workspace that `gmres` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gmres_buffer_size(Queue& queue, const CsrView<T>& a, VectorOf<T> b, VectorView<std::remove_const_t<T>> x,
                              const KrylovOptions& options = {}) {
  return erased::gmres_buffer_size(queue, a.erased(), b, x, options);
}

}  // namespace batchlas
