#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct HetrsOptions {
  Uplo uplo = Uplo::Lower;
  AnyMatrix out{};      ///< Takes X, and B is left alone.
  bool bounded = true;  ///< As in the factorisation.
};

namespace erased {
extern const EntryPoint<HetrsOptions, AnyMatrix, AnyMatrix, Span<const int32_t>> hetrs;
inline constexpr BufferSize hetrs_buffer_size(hetrs);
}  // namespace erased

/// Solves A X = B for each item, where `a` and `pivots` are the factors of A from `hetrf`. X overwrites B. An item
/// whose pivots no factorisation could have given becomes NaN.
template <Scalar T>
Event hetrs(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<const int32_t> pivots, const HetrsOptions& options = {},
            Workspace workspace = {}) {
  return erased::hetrs(queue, a, b, pivots, options, workspace);
}

/// The bytes of workspace that `hetrs` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t hetrs_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> b, Span<const int32_t> pivots,
                              const HetrsOptions& options = {}) {
  return erased::hetrs_buffer_size(queue, a, b, pivots, options);
}

}  // namespace batchlas
