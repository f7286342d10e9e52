#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// A function of the eigenvalues or singular values w of an item.
enum class Weight : char { Power = 'P', Log = 'L', Exp = 'E', Pseudoinverse = 'I' };

struct WeighOptions {
  Weight function = Weight::Power;
  double power = 1;         ///< If it is a positive fraction, a w that is negative only by rounding counts as 0.
  double cutoff = 0;        ///< `Pseudoinverse` gives 1 / w, but 0 where |w| is at most this times the largest.
  Span<int32_t> counts{};   ///< Per item: how many |w| are above the cutoff; 0 if it has failed.
  Span<int32_t> info{};     ///< Per item: 0, -1 if w is not finite, or at how many the function is not real and finite.
  AnyMatrix out{};          ///< Takes the result, and A is left alone.
  AnyMatrix matrix{};       ///< The Hermitian items of these eigenpairs. They make up for values that are out of range.
  Uplo uplo = Uplo::Lower;  ///< The triangle of `matrix` that is read.
};

namespace erased {
extern const EntryPoint<WeighOptions, AnyMatrix, AnyMatrix> weigh;
inline constexpr BufferSize weigh_buffer_size(weigh);
}  // namespace erased

/// Multiplies column j of each item by a function of entry j of `w`, which is the step from a spectral decomposition to
/// a function of the matrix. A failed item becomes NaN.
template <Scalar T>
Event weigh(Queue& queue, MatrixView<T> a, VectorOf<Real<T>> w, const WeighOptions& options = {},
            Workspace workspace = {}) {
  return erased::weigh(queue, a, w, options, workspace);
}

/// The bytes of workspace that `weigh` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t weigh_buffer_size(Queue& queue, MatrixView<T> a, VectorOf<Real<T>> w, const WeighOptions& options = {}) {
  return erased::weigh_buffer_size(queue, a, w, options);
}

}  // namespace batchlas
