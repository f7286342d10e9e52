#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct Geqp3Options {
  AnyMatrix out{};         ///< Takes the factors, and A is left alone.
  bool from_zero = false;  ///< The permutation counts columns from 0, as SciPy's does.
};

namespace erased {
extern const EntryPoint<Geqp3Options, AnyMatrix, AnyMatrix, Span<int32_t>> geqp3;
inline constexpr BufferSize geqp3_buffer_size(geqp3);
}  // namespace erased

/// Overwrites each m x n item with A P = Q R in the form of `geqrf`. Each step takes the longest column that is left,
/// so the diagonal of R does not grow. `permutation` takes n entries per item: column k of A P is column
/// `permutation[k]` of A, counted from 1. What it held before does not matter.
template <Scalar T>
Event geqp3(Queue& queue, MatrixView<T> a, VectorView<std::type_identity_t<T>> tau, Span<int32_t> permutation,
            const Geqp3Options& options = {}, Workspace workspace = {}) {
  return erased::geqp3(queue, a, tau, permutation, options, workspace);
}

/// The bytes of workspace that `geqp3` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t geqp3_buffer_size(Queue& queue, MatrixView<T> a, VectorView<std::type_identity_t<T>> tau,
                              Span<int32_t> permutation, const Geqp3Options& options = {}) {
  return erased::geqp3_buffer_size(queue, a, tau, permutation, options);
}

}  // namespace batchlas
