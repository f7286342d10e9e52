#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct OrmtrSb2stOptions {
  int64_t kd = 0;  ///< The rows of the band less one. It must be given.
  Side side = Side::Left;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the product, and C is left alone.
};

namespace erased {
extern const EntryPoint<OrmtrSb2stOptions, AnyMatrix, AnyMatrix> ormtr_sb2st;
inline constexpr BufferSize ormtr_sb2st_buffer_size(ormtr_sb2st);
}  // namespace erased

/// Overwrites C with op(Q) C or C op(Q), for the Q whose `reflectors` `sytrd_sb2st` left in `a`.
template <Scalar T>
Event ormtr_sb2st(Queue& queue, MatrixOf<T> a, MatrixView<T> c, const OrmtrSb2stOptions& options = {},
                  Workspace workspace = {}) {
  return erased::ormtr_sb2st(queue, a, c, options, workspace);
}

/// The bytes of workspace that `ormtr_sb2st` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t ormtr_sb2st_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c,
                                    const OrmtrSb2stOptions& options = {}) {
  return erased::ormtr_sb2st_buffer_size(queue, a, c, options);
}

}  // namespace batchlas
