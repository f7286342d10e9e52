#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct OrmtrSy2sbOptions {
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the product, and C is left alone.
};

namespace erased {
extern const EntryPoint<OrmtrSy2sbOptions, AnyMatrix, AnyMatrix, AnyMatrix> ormtr_sy2sb;
inline constexpr BufferSize ormtr_sy2sb_buffer_size(ormtr_sy2sb);
}  // namespace erased

/// Overwrites C with op(Q) C or C op(Q), for the Q that `a` and `tau` stand for after `sytrd_sy2sb` with the same
/// `uplo`.
template <Scalar T>
Event ormtr_sy2sb(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau, const OrmtrSy2sbOptions& options = {},
                  Workspace workspace = {}) {
  return erased::ormtr_sy2sb(queue, a, c, tau, options, workspace);
}

/// The bytes of workspace that `ormtr_sy2sb` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t ormtr_sy2sb_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau,
                                    const OrmtrSy2sbOptions& options = {}) {
  return erased::ormtr_sy2sb_buffer_size(queue, a, c, tau, options);
}

}  // namespace batchlas
