#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct CholeskyUpdateOptions {
  Uplo uplo = Uplo::Lower;
  bool downdate = false;  ///< Subtracts V Vᴴ.
  Span<int32_t>
      info{};         ///< Per item: 0, or the order of the first minor that is not finite or, in a downdate, definite.
  AnyMatrix out{};    ///< Takes the new factor, and the old one is left alone.
  bool fill = false;  ///< Writes whole matrices: zeros in the other triangle, and NaN throughout a failed item.
};

namespace erased {
extern const EntryPoint<CholeskyUpdateOptions, AnyMatrix, AnyMatrix> cholesky_update;
inline constexpr BufferSize cholesky_update_buffer_size(cholesky_update);
}  // namespace erased

/// Overwrites the Cholesky factor of a matrix, in the `uplo` triangle of each item, with that of the matrix plus V Vᴴ,
/// where V is n x k. That takes 2 n² k operations. An item that fails spoils its factor.
template <Scalar T>
Event cholesky_update(Queue& queue, MatrixView<T> a, MatrixOf<T> v, const CholeskyUpdateOptions& options = {},
                      Workspace workspace = {}) {
  return erased::cholesky_update(queue, a, v, options, workspace);
}

/// The bytes of workspace that `cholesky_update` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t cholesky_update_buffer_size(Queue& queue, MatrixView<T> a, MatrixOf<T> v,
                                        const CholeskyUpdateOptions& options = {}) {
  return erased::cholesky_update_buffer_size(queue, a, v, options);
}

}  // namespace batchlas
