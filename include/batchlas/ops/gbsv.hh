#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GbsvOptions {
  int64_t kl = 0;  ///< The diagonals of A below the main one.
  int64_t ku = 0;  ///< Those above it.
  Transpose trans = Transpose::NoTrans;
  Span<int32_t> info{};  ///< Per item: as for `gbtrf`.
  /// Takes X (NaN for a failed item). Then `ab`, B and `pivots` are left alone, and `ab` need not have its first `kl`
  /// rows, which makes it SciPy's storage.
  AnyMatrix out{};
};

namespace erased {
extern const EntryPoint<GbsvOptions, AnyMatrix, AnyMatrix, Span<int32_t>> gbsv;
inline constexpr BufferSize gbsv_buffer_size(gbsv);
}  // namespace erased

/// Solves op(A) X = B for each band matrix A, which is stored as for `gbtrf`. X overwrites B, and `ab` and `pivots`
/// take the factors. `pivots` may be empty if they are not wanted. An item whose `info` is positive keeps its B.
template <Scalar T>
Event gbsv(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, Span<int32_t> pivots, const GbsvOptions& options = {},
           Workspace workspace = {}) {
  return erased::gbsv(queue, ab, b, pivots, options, workspace);
}

/// The bytes of workspace that `gbsv` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gbsv_buffer_size(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, Span<int32_t> pivots,
                             const GbsvOptions& options = {}) {
  return erased::gbsv_buffer_size(queue, ab, b, pivots, options);
}

}  // namespace batchlas
