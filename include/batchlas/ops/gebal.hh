#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// The similarities that may balance a matrix. `Permute` isolates the eigenvalues that its zeros give away, and `Scale`
/// brings the norm of each other row near that of its column.
enum class Balance : char { None = 'N', Permute = 'P', Scale = 'S', Both = 'B' };

struct GebalOptions {
  Balance job = Balance::Both;
  Span<int32_t> low{};   ///< Per item, from 1: the columns of B before this one are zero below the diagonal.
  Span<int32_t> high{};  ///< Per item, from 1: the rows of B after this one are zero left of the diagonal.
  Span<int32_t> info{};  ///< Per item: 0, or -1 for input that is not finite.
  AnyMatrix out{};       ///< Takes B, and A is left alone.
};

namespace erased {
extern const EntryPoint<GebalOptions, AnyMatrix, AnyMatrix, Span<int32_t>> gebal;
inline constexpr BufferSize gebal_buffer_size(gebal);
}  // namespace erased

/// Overwrites each item with the similar matrix B(i, j) = A(p[i], p[j]) scale[j] / scale[i], whose eigenvalues are
/// usually less sensitive to rounding. `permutation` takes the n entries of p for each item, counted from 1. The scales
/// are powers of two, and the norms that they equalise include the diagonal, so a nearly triangular item is left alone.
/// B and `scale` of a failed item are NaN.
template <Scalar T>
Event gebal(Queue& queue, MatrixView<T> a, VectorView<Real<T>> scale, Span<int32_t> permutation,
            const GebalOptions& options = {}, Workspace workspace = {}) {
  return erased::gebal(queue, a, scale, permutation, options, workspace);
}

/// The bytes of workspace that `gebal` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gebal_buffer_size(Queue& queue, MatrixView<T> a, VectorView<Real<T>> scale, Span<int32_t> permutation,
                              const GebalOptions& options = {}) {
  return erased::gebal_buffer_size(queue, a, scale, permutation, options);
}

}  // namespace batchlas
