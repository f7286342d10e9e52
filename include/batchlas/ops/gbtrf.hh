#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GbtrfOptions {
  int64_t kl = 0;        ///< The diagonals of A below the main one.
  int64_t ku = 0;        ///< Those above it.
  Span<int32_t> info{};  ///< Per item: 0, or the first k from 1 where U(k, k) is 0 or not finite.
  AnyMatrix out{};       ///< Takes the factors. Then `ab` is left alone, and need not have its first `kl` rows.
};

namespace erased {
extern const EntryPoint<GbtrfOptions, AnyMatrix, Span<int32_t>> gbtrf;
inline constexpr BufferSize gbtrf_buffer_size(gbtrf);
}  // namespace erased

/// Overwrites each n x n band matrix A with its LU factors, by partial pivoting. As in LAPACK, `ab` is (2 kl + ku + 1)
/// x n and holds A(i, j) at (kl + ku + i - j, j). Its first `kl` rows are room for U, and places that stand for no
/// entry are neither used nor changed. `pivots` takes n entries per item, counted from 1. A zero pivot does not stop
/// the factorisation.
template <Scalar T>
Event gbtrf(Queue& queue, MatrixView<T> ab, Span<int32_t> pivots, const GbtrfOptions& options = {},
            Workspace workspace = {}) {
  return erased::gbtrf(queue, ab, pivots, options, workspace);
}

/// The bytes of workspace that `gbtrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gbtrf_buffer_size(Queue& queue, MatrixView<T> ab, Span<int32_t> pivots, const GbtrfOptions& options = {}) {
  return erased::gbtrf_buffer_size(queue, ab, pivots, options);
}

}  // namespace batchlas
