#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// docs/dense.md gives the condition numbers that each can take.
enum class Ortho : char {
  Cholesky = 'C',
  Chol2 = 'D',
  ShiftChol3 = 'S',
  Householder = 'H',
  CGS2 = 'G',
  SVQB = 'V',
  SVQB2 = 'W',
};

struct OrthoOptions {
  Ortho algorithm = Ortho::Householder;
  Transpose trans = Transpose::NoTrans;  ///< With any other, the vectors are the rows of A and of the basis.
  AnyMatrix basis{};                     ///< Orthonormal vectors that the result is to be orthogonal to.
  Span<int32_t> info{};  ///< Per item: 0, or the first vector, from 1, that depends on the others or is not finite.
  AnyMatrix out{};       ///< Takes the result, and A is left alone.
};

namespace erased {
extern const EntryPoint<OrthoOptions, AnyMatrix> ortho;
inline constexpr BufferSize ortho_buffer_size(ortho);
}  // namespace erased

/// Overwrites the columns of each item with orthonormal ones that span the same space, less that of the basis. An item
/// whose columns the algorithm cannot tell apart fails, and becomes NaN.
template <Scalar T>
Event ortho(Queue& queue, MatrixView<T> a, const OrthoOptions& options = {}, Workspace workspace = {}) {
  return erased::ortho(queue, a, options, workspace);
}

/// The bytes of workspace that `ortho` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t ortho_buffer_size(Queue& queue, MatrixView<T> a, const OrthoOptions& options = {}) {
  return erased::ortho_buffer_size(queue, a, options);
}

}  // namespace batchlas
