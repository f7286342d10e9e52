#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct HetrfOptions {
  Uplo uplo = Uplo::Lower;
  Span<int32_t> info{};      ///< Per item: 0, or the row, from 1, of the first block of D that is 0 or not finite.
  AnyMatrix out{};           ///< Takes the factors, and A is left alone.
  bool bounded = true;       ///< False is partial pivoting, under which the entries of L may be of any size.
  Span<int32_t> positive{};  ///< Per item: how many of its eigenvalues are positive.
  Span<int32_t> negative{};  ///< Per item: how many are negative.
};

namespace erased {
extern const EntryPoint<HetrfOptions, AnyMatrix, Span<int32_t>> hetrf;
inline constexpr BufferSize hetrf_buffer_size(hetrf);
}  // namespace erased

/// Overwrites the `uplo` triangle of each Hermitian item with A = L D Lᴴ or U D Uᴴ, where D has blocks of order 1 and
/// 2, by bounded Bunch-Kaufman pivoting. The factors and the n `pivots` of an item are as from LAPACK's `hetrf_rook`,
/// or without `bounded` as from its `hetrf`. A zero pivot does not stop the factorisation.
template <Scalar T>
Event hetrf(Queue& queue, MatrixView<T> a, Span<int32_t> pivots, const HetrfOptions& options = {},
            Workspace workspace = {}) {
  return erased::hetrf(queue, a, pivots, options, workspace);
}

/// The bytes of workspace that `hetrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t hetrf_buffer_size(Queue& queue, MatrixView<T> a, Span<int32_t> pivots, const HetrfOptions& options = {}) {
  return erased::hetrf_buffer_size(queue, a, pivots, options);
}

}  // namespace batchlas
