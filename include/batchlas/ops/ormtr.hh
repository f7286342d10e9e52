#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct OrmtrOptions {
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the product, and C is left alone.
};

namespace erased {
extern const EntryPoint<OrmtrOptions, AnyMatrix, AnyMatrix, AnyMatrix> ormtr;
inline constexpr BufferSize ormtr_buffer_size(ormtr);
}  // namespace erased

/// Overwrites C with op(Q) C or C op(Q), for the Q that `a` and `tau` stand for after `sytrd` with the same `uplo`.
template <Scalar T>
Event ormtr(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau, const OrmtrOptions& options = {},
            Workspace workspace = {}) {
  return erased::ormtr(queue, a, c, tau, options, workspace);
}

/// The bytes of workspace that `ormtr` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t ormtr_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau,
                              const OrmtrOptions& options = {}) {
  return erased::ormtr_buffer_size(queue, a, c, tau, options);
}

}  // namespace batchlas
