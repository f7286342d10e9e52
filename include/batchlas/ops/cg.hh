#pragma once

#include "batchlas/ops/syevx.hh"

namespace batchlas {

/// Of `cg`, `bicgstab` and `gmres`.
struct KrylovOptions {
  double rtol = 0;             ///< An item is solved once ‖b − A x‖₂ is at most `rtol` ‖b‖₂ or `atol`.
  double atol = 0;             ///< If both are 0, it is solved once only the rounding of x is left in the residual.
  int64_t max_iterations = 0;  ///< 0 is 100 + 10 n, or for `gmres` that many restarts.
  int64_t restart = 0;         ///< The iterations from one restart of `gmres` to the next. 0 is 20.
  Preconditioner preconditioner = Preconditioner::None;  ///< Jacobi takes a zero on the diagonal as the largest entry.
  AnyIlu factors{};            ///< For `ILUK`: of a matrix near A. Those of one item may serve the whole batch.
  AnyMatrix guess{};           ///< A vector to start from instead of zeros. It may be x.
  AnyMatrix residuals{};       ///< A vector of one real element: takes ‖b − A x‖₂ of the x that is returned.
  Span<int32_t> iterations{};  ///< Per item: how many it took.
  Span<int32_t> info{};  ///< Per item: 0, -1 not finite, -2 overflow, 1 limit, 2 stagnation, 3 breakdown, 4 indefinite.
};

namespace erased {
extern const EntryPoint<KrylovOptions, AnyCsr, AnyMatrix, AnyMatrix> cg;
inline constexpr BufferSize cg_buffer_size(cg);
}  // namespace erased

/// Solves A x = b for each sparse Hermitian positive definite item by conjugate gradients. A holds both triangles, and
/// its structure is trusted; see `check_structure`. Each item stops by itself, and succeeds only if its true residual
/// meets the tolerance. A negative `info` leaves x NaN, and a positive one leaves an approximation.
template <Scalar T>
Event cg(Queue& queue, const CsrView<T>& a, VectorOf<T> b, VectorView<std::remove_const_t<T>> x,
         const KrylovOptions& options = {}, Workspace workspace = {}) {
  return erased::cg(queue, a.erased(), b, x, options, workspace);
}

/// The bytes of workspace that `cg` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t cg_buffer_size(Queue& queue, const CsrView<T>& a, VectorOf<T> b, VectorView<std::remove_const_t<T>> x,
                           const KrylovOptions& options = {}) {
  return erased::cg_buffer_size(queue, a.erased(), b, x, options);
}

}  // namespace batchlas
