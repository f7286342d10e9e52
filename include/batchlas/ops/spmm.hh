#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"

namespace batchlas {

struct SpmmOptions {
  Number alpha = 1;
  Number beta = 0;
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the result, and C is left alone.
};

namespace erased {
extern const EntryPoint<SpmmOptions, AnyCsr, AnyMatrix, AnyMatrix> spmm;
inline constexpr BufferSize spmm_buffer_size(spmm);
}  // namespace erased

/// C = alpha op(A) op(B) + beta C, where A is sparse. Its structure is trusted; see `check_structure`.
template <Scalar T>
Event spmm(Queue& queue, const CsrView<T>& a, MatrixOf<T> b, MatrixView<std::remove_const_t<T>> c,
           const SpmmOptions& options = {}, Workspace workspace = {}) {
  return erased::spmm(queue, a.erased(), b, c, options, workspace);
}

/// The bytes of workspace that `spmm` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t spmm_buffer_size(Queue& queue, const CsrView<T>& a, MatrixOf<T> b, MatrixView<std::remove_const_t<T>> c,
                             const SpmmOptions& options = {}) {
  return erased::spmm_buffer_size(queue, a.erased(), b, c, options);
}

}  // namespace batchlas
