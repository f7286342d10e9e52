#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct LasclOptions {
  Number cfrom = 1;  ///< Real, finite and not 0.
  Number cto = 1;    ///< Real and finite.
  Portion portion = Portion::All;
  AnyMatrix out{};  ///< Takes the result, and A is left alone.
};

namespace erased {
extern const EntryPoint<LasclOptions, AnyMatrix> lascl;
inline constexpr BufferSize lascl_buffer_size(lascl);
}  // namespace erased

/// Multiplies each item by `cto` / `cfrom`, in steps that overflow or underflow only where the result does.
template <Scalar T>
Event lascl(Queue& queue, MatrixView<T> a, const LasclOptions& options = {}, Workspace workspace = {}) {
  return erased::lascl(queue, a, options, workspace);
}

/// The bytes of workspace that `lascl` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t lascl_buffer_size(Queue& queue, MatrixView<T> a, const LasclOptions& options = {}) {
  return erased::lascl_buffer_size(queue, a, options);
}

}  // namespace batchlas
