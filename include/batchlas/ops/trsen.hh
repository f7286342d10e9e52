#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct TrsenOptions {
  Job jobz = Job::Vectors;
  Span<int32_t> count{};  ///< Per item: how many eigenvalues have been put first.
  /// Per item: 0, -1 for T that is not finite, or n + 1 if two eigenvalues were too close to exchange.
  Span<int32_t> info{};
  AnyMatrix out{};  ///< Takes the new T, and the old one is left alone.
};

namespace erased {
extern const EntryPoint<TrsenOptions, AnyMatrix, AnyMatrix, AnyMatrix, Span<const int32_t>> trsen;
inline constexpr BufferSize trsen_buffer_size(trsen);
}  // namespace erased

/// Reorders each Schur form Z T Zᴴ, as `gees` and `hseqr` give it, so that chosen eigenvalues come first and the first
/// columns of Z span their invariant subspace. `select` has n entries for each item, which are not 0 for those values.
/// Either value of a real item's pair chooses both. The chosen values keep their order, as do the others, and `w` takes
/// them all. With `Job::None`, `z` may be `{}`. The results of a failed item are NaN. In a ragged batch they take their
/// sizes from T.
template <Scalar T>
Event trsen(Queue& queue, MatrixView<T> t, VectorView<std::complex<Real<T>>> w, MatrixView<std::remove_const_t<T>> z,
            Span<const int32_t> select, const TrsenOptions& options = {}, Workspace workspace = {}) {
  return erased::trsen(queue, t, w, z, select, options, workspace);
}

/// The bytes of workspace that `trsen` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t trsen_buffer_size(Queue& queue, MatrixView<T> t, VectorView<std::complex<Real<T>>> w,
                              MatrixView<std::remove_const_t<T>> z, Span<const int32_t> select,
                              const TrsenOptions& options = {}) {
  return erased::trsen_buffer_size(queue, t, w, z, select, options);
}

}  // namespace batchlas
