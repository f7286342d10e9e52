#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GetriOptions {
  Span<int32_t> info{};    ///< Per item: as for `inv`, or -3 if a pivot is out of range.
  bool from_zero = false;  ///< The pivots count rows from 0.
};

namespace erased {
extern const EntryPoint<GetriOptions, AnyMatrix, AnyMatrix, Span<const int32_t>> getri;
inline constexpr BufferSize getri_buffer_size(getri);
}  // namespace erased

/// Writes the inverse of each item to C, where `lu` and `pivots` are its factors from `getrf`. That of a failed item is
/// NaN, or with an `info` of -2 not finite.
template <Scalar T>
Event getri(Queue& queue, MatrixOf<T> lu, MatrixView<T> c, Span<const int32_t> pivots, const GetriOptions& options = {},
            Workspace workspace = {}) {
  return erased::getri(queue, lu, c, pivots, options, workspace);
}

/// The bytes of workspace that `getri` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t getri_buffer_size(Queue& queue, MatrixOf<T> lu, MatrixView<T> c, Span<const int32_t> pivots,
                              const GetriOptions& options = {}) {
  return erased::getri_buffer_size(queue, lu, c, pivots, options);
}

}  // namespace batchlas
