#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct OrmqrOptions {
  Side side = Side::Left;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the product, and C is left alone.
};

namespace erased {
extern const EntryPoint<OrmqrOptions, AnyMatrix, AnyMatrix, AnyMatrix> ormqr;
inline constexpr BufferSize ormqr_buffer_size(ormqr);
}  // namespace erased

/// Overwrites C with op(Q) C or C op(Q), for the square Q that `a` and `tau` stand for after `geqrf`.
template <Scalar T>
Event ormqr(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau, const OrmqrOptions& options = {},
            Workspace workspace = {}) {
  return erased::ormqr(queue, a, c, tau, options, workspace);
}

/// The bytes of workspace that `ormqr` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t ormqr_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau,
                              const OrmqrOptions& options = {}) {
  return erased::ormqr_buffer_size(queue, a, c, tau, options);
}

}  // namespace batchlas
