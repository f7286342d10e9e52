#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GbtrsOptions {
  int64_t kl = 0;  ///< The diagonals of A below the main one.
  int64_t ku = 0;  ///< Those above it.
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes X, and B is left alone.
};

namespace erased {
extern const EntryPoint<GbtrsOptions, AnyMatrix, AnyMatrix, Span<const int32_t>> gbtrs;
inline constexpr BufferSize gbtrs_buffer_size(gbtrs);
}  // namespace erased

/// Solves op(A) X = B for each item, where `ab` and `pivots` are the factors of A from `gbtrf`. X overwrites B. A pivot
/// that is out of range puts NaN in each column of that item's X.
template <Scalar T>
Event gbtrs(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, Span<const int32_t> pivots, const GbtrsOptions& options = {},
            Workspace workspace = {}) {
  return erased::gbtrs(queue, ab, b, pivots, options, workspace);
}

/// The bytes of workspace that `gbtrs` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gbtrs_buffer_size(Queue& queue, MatrixOf<T> ab, MatrixView<T> b, Span<const int32_t> pivots,
                              const GbtrsOptions& options = {}) {
  return erased::gbtrs_buffer_size(queue, ab, b, pivots, options);
}

}  // namespace batchlas
