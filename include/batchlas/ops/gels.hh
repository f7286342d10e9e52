#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GelsOptions {
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};  ///< Per item: 0, or the first k, from 1, where R(k, k) is zero or not finite.
  AnyMatrix out{};       ///< Takes X in max(m, n) rows. A and B are left alone, and B may have just the rows of op(A).
};

namespace erased {
extern const EntryPoint<GelsOptions, AnyMatrix, AnyMatrix> gels;
inline constexpr BufferSize gels_buffer_size(gels);
}  // namespace erased

/// For each m x n item of full rank, the X that minimises ‖op(A) X − B‖, or the least X that solves op(A) X = B. B has
/// max(m, n) rows, and X overwrites the first of them; any others then have the norm of the residual. A takes R, or L
/// if it is wide. A failed item keeps its B, and its `out` is NaN.
template <Scalar T>
Event gels(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const GelsOptions& options = {}, Workspace workspace = {}) {
  return erased::gels(queue, a, b, options, workspace);
}

/// The bytes of workspace that `gels` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gels_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, const GelsOptions& options = {}) {
  return erased::gels_buffer_size(queue, a, b, options);
}

}  // namespace batchlas
