#pragma once

#include "batchlas/ops/cg.hh"

namespace batchlas {

namespace erased {
extern const EntryPoint<KrylovOptions, AnyCsr, AnyMatrix, AnyMatrix> bicgstab;
inline constexpr BufferSize bicgstab_buffer_size(bicgstab);
}  // namespace erased

/// Solves A x = b for each square sparse item by BiCGSTAB, which takes two products with A in an iteration. The
/// preconditioner acts on the right. Items stop and fail as in `cg`.
template <Scalar T>
Event bicgstab(Queue& queue, const CsrView<T>& a, VectorOf<T> b, VectorView<std::remove_const_t<T>> x,
               const KrylovOptions& options = {}, Workspace workspace = {}) {
  return erased::bicgstab(queue, a.erased(), b, x, options, workspace);
}

/// The bytes of workspace that `bicgstab` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t bicgstab_buffer_size(Queue& queue, const CsrView<T>& a, VectorOf<T> b, VectorView<std::remove_const_t<T>> x,
                                 const KrylovOptions& options = {}) {
  return erased::bicgstab_buffer_size(queue, a.erased(), b, x, options);
}

}  // namespace batchlas
