#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"

namespace batchlas {

struct IlukApplyOptions {
  AnyMatrix out{};  ///< Takes X, and B is left alone.
};

namespace erased {
extern const EntryPoint<IlukApplyOptions, AnyIlu, AnyMatrix> iluk_apply;
inline constexpr BufferSize iluk_apply_buffer_size(iluk_apply);
}  // namespace erased

/// Solves L U X = B with the factors of `iluk_factorize`, a level of independent rows at a time. X overwrites B. The
/// factors of one item may serve a whole batch.
template <Scalar T>
Event iluk_apply(Queue& queue, const AnyIlu& factors, MatrixView<T> b, const IlukApplyOptions& options = {},
                 Workspace workspace = {}) {
  return erased::iluk_apply(queue, factors, b, options, workspace);
}

/// The bytes of workspace that `iluk_apply` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t iluk_apply_buffer_size(Queue& queue, const AnyIlu& factors, MatrixView<T> b,
                                   const IlukApplyOptions& options = {}) {
  return erased::iluk_apply_buffer_size(queue, factors, b, options);
}

}  // namespace batchlas
