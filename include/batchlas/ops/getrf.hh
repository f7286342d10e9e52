#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct GetrfOptions {
  Span<int32_t> info{};    ///< Per item: 0, the first k from 1 where U(k, k) is 0 or not finite, or -2.
  AnyMatrix out{};         ///< Takes the factors, and A is left alone.
  bool fill = false;       ///< The factors of a failed item are NaN throughout.
  bool from_zero = false;  ///< The pivots count rows from 0, as SciPy's do.
};

namespace erased {
extern const EntryPoint<GetrfOptions, AnyMatrix, Span<int32_t>> getrf;
inline constexpr BufferSize getrf_buffer_size(getrf);
}  // namespace erased

/// Overwrites each m x n item with L and U of A = P L U, by partial pivoting. `pivots` takes min(m, n) entries per
/// item: row k was exchanged with row `pivots[k]`, counted from 1. A zero pivot does not stop the factorisation.
/// A square item gets the `info` -2 if a multiplier that matters underflows, so that its factors do not represent it.
template <Scalar T>
Event getrf(Queue& queue, MatrixView<T> a, Span<int32_t> pivots, const GetrfOptions& options = {},
            Workspace workspace = {}) {
  return erased::getrf(queue, a, pivots, options, workspace);
}

/// The bytes of workspace that `getrf` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t getrf_buffer_size(Queue& queue, MatrixView<T> a, Span<int32_t> pivots, const GetrfOptions& options = {}) {
  return erased::getrf_buffer_size(queue, a, pivots, options);
}

}  // namespace batchlas
