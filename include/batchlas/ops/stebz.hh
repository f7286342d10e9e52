#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// Whether a part of a spectrum is named by its ranks, by its bounds or by its end. Only `syevx` takes the last.
enum class Range : char { Index = 'I', Value = 'V', Smallest = 'S', Largest = 'L', LargestMagnitude = 'M' };

struct StebzOptions {
  Range range = Range::Index;
  int64_t first = 0;  ///< With `Range::Index`: the rank, from 0, of the first eigenvalue that is wanted.
  double low = 0;     ///< With `Range::Value`: those above `low` and up to `high` are wanted.
  double high = 0;
  Span<int32_t> counts{};  ///< Per item: how many are in the range, which may be more than `w` has room for.
  Span<int32_t> info{};    ///< Per item: 0, or -1 for input that is not finite.
  double tolerance = 0;    ///< A width below ε ‖T‖ to narrow each value to, for the small ones of a graded matrix.
};

namespace erased {
extern const EntryPoint<StebzOptions, AnyMatrix, AnyMatrix, AnyMatrix> stebz;
inline constexpr BufferSize stebz_buffer_size(stebz);
}  // namespace erased

/// Finds some eigenvalues of each real symmetric tridiagonal item by bisection: as many as `w` is long, ascending, with
/// NaN after the last of the range and for an item that is not finite. `d` is the diagonal, and `e` has the n − 1
/// entries beside it.
template <Scalar R>
Event stebz(Queue& queue, VectorOf<R> d, VectorOf<R> e, VectorView<R> w, const StebzOptions& options = {},
            Workspace workspace = {}) {
  return erased::stebz(queue, d, e, w, options, workspace);
}

/// The bytes of workspace that `stebz` needs for these arguments. Touches no data.
template <Scalar R>
std::size_t stebz_buffer_size(Queue& queue, VectorOf<R> d, VectorOf<R> e, VectorView<R> w,
                              const StebzOptions& options = {}) {
  return erased::stebz_buffer_size(queue, d, e, w, options);
}

}  // namespace batchlas
