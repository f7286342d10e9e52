#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GetrsOptions {
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};         ///< Takes X, and B is left alone.
  bool from_zero = false;  ///< The pivots count rows from 0.
};

namespace erased {
extern const EntryPoint<GetrsOptions, AnyMatrix, AnyMatrix, Span<const int32_t>> getrs;
inline constexpr BufferSize getrs_buffer_size(getrs);
}  // namespace erased

/// Solves op(A) X = B for each item, where `a` and `pivots` are the factors of A from `getrf`. X overwrites B. An item
/// with a pivot that is out of range becomes NaN; `check_pivots` finds such pivots.
template <Scalar T>
Event getrs(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<const int32_t> pivots, const GetrsOptions& options = {},
            Workspace workspace = {}) {
  return erased::getrs(queue, a, b, pivots, options, workspace);
}

/// The bytes of workspace that `getrs` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t getrs_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<const int32_t> pivots,
                              const GetrsOptions& options = {}) {
  return erased::getrs_buffer_size(queue, a, b, pivots, options);
}

/// For pivots from outside: throws std::invalid_argument, naming the item and the step, unless each item has `order`
/// pivots such as `getrf` gives. Waits.
void check_pivots(Queue& queue, Span<const int32_t> pivots, int64_t order, bool from_zero = false);

}  // namespace batchlas
