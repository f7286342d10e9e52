#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/flags.hh"
#include "batchlas/queue.hh"

namespace batchlas {

struct IlukApplyOptions {
  AnyMatrix out{};  ///< Takes X, and B is left alone.
};

namespace erased {
Event iluk_apply(Queue& queue, const AnyIlu& factors, const AnyMatrix& b, const IlukApplyOptions& options = {},
                 Workspace workspace = {});
std::size_t iluk_apply_buffer_size(Queue& queue, const AnyIlu& factors, const AnyMatrix& b,
                                   const IlukApplyOptions& options = {});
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
