#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// The eigenvalues that come first in a Schur form. As in SciPy, the imaginary axis belongs to the right half plane,
/// and the unit circle to its inside.
enum class Sort : char {
  None = 'N',
  LeftHalfPlane = 'L',
  RightHalfPlane = 'R',
  InsideCircle = 'I',
  OutsideCircle = 'O'
};

struct GeesOptions {
  Job jobz = Job::Vectors;
  Sort sort = Sort::None;
  Span<int32_t> count{};  ///< Per item: how many eigenvalues `sort` has put first.
  /// Per item: 0, -1 for input that is not finite, up to n if it did not converge, or n + 1 if it could not be sorted.
  Span<int32_t> info{};
  AnyMatrix out{};  ///< Takes T, and A is left alone.
};

namespace erased {
extern const EntryPoint<GeesOptions, AnyMatrix, AnyMatrix, AnyMatrix> gees;
inline constexpr BufferSize gees_buffer_size(gees);
}  // namespace erased

/// Overwrites each item with T of its Schur form A = Z T Zᴴ, where Z is unitary and T is upper triangular. For a real
/// item both are real, and T has a 2 x 2 block for each pair of complex eigenvalues, with equal diagonal entries and
/// the others of opposite signs. `w` is complex for every type, and takes the eigenvalues in the order of T, the one
/// with the positive imaginary part first in a pair. With `Job::None`, `z` may be `{}`. The results of a failed item
/// are NaN. In a ragged batch they take their sizes from A.
template <Scalar T>
Event gees(Queue& queue, MatrixView<T> a, VectorView<std::complex<Real<T>>> w, MatrixView<std::remove_const_t<T>> z,
           const GeesOptions& options = {}, Workspace workspace = {}) {
  return erased::gees(queue, a, w, z, options, workspace);
}

/// The bytes of workspace that `gees` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t gees_buffer_size(Queue& queue, MatrixView<T> a, VectorView<std::complex<Real<T>>> w,
                             MatrixView<std::remove_const_t<T>> z, const GeesOptions& options = {}) {
  return erased::gees_buffer_size(queue, a, w, z, options);
}

}  // namespace batchlas
