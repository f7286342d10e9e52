#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GeqrfOptions {
  AnyMatrix out{};  ///< Takes the factors, and A is left alone.
};

namespace erased {
extern const EntryPoint<GeqrfOptions, AnyMatrix, AnyMatrix> geqrf;
inline constexpr BufferSize geqrf_buffer_size(geqrf);
}  // namespace erased

/// Overwrites each m x n item with A = Q R in LAPACK's form. R is the upper triangle, and has a real diagonal. Q is the
/// product of the min(m, n) reflectors I − tau[k] v vᴴ, where v is 1 in row k and column k of A below that.
template <Scalar T>
Event geqrf(Queue& queue, MatrixView<T> a, VectorView<std::type_identity_t<T>> tau, const GeqrfOptions& options = {},
            Workspace workspace = {}) {
  return erased::geqrf(queue, a, tau, options, workspace);
}

/// The bytes of workspace that `geqrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t geqrf_buffer_size(Queue& queue, MatrixView<T> a, VectorView<std::type_identity_t<T>> tau,
                              const GeqrfOptions& options = {}) {
  return erased::geqrf_buffer_size(queue, a, tau, options);
}

}  // namespace batchlas
