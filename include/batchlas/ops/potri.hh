#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct PotriOptions {
  Uplo uplo = Uplo::Lower;
  /// Per item: 0, the first diagonal entry, from 1, that is zero or not finite, or -2 if the inverse is not finite.
  Span<int32_t> info{};
  AnyMatrix out{};    ///< Takes the inverse, and A is left alone.
  bool fill = false;  ///< Writes the other triangle of the inverse too.
};

namespace erased {
extern const EntryPoint<PotriOptions, AnyMatrix> potri;
inline constexpr BufferSize potri_buffer_size(potri);
}  // namespace erased

/// Overwrites the factor from `potrf` in the `uplo` triangle of each item with that triangle of the inverse of L Lᴴ or
/// Uᴴ U. That of a failed item is NaN.
template <Scalar T>
Event potri(Queue& queue, MatrixView<T> a, const PotriOptions& options = {}, Workspace workspace = {}) {
  return erased::potri(queue, a, options, workspace);
}

/// The bytes of workspace that `potri` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t potri_buffer_size(Queue& queue, MatrixView<T> a, const PotriOptions& options = {}) {
  return erased::potri_buffer_size(queue, a, options);
}

}  // namespace batchlas
