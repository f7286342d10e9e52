#pragma once

#include "batchlas/ops/gebal.hh"

namespace batchlas {

struct GeevOptions {
  Job jobvl = Job::None;
  Job jobvr = Job::Vectors;
  Balance balance = Balance::Both;
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or positive if it did not converge.
};

namespace erased {
extern const EntryPoint<GeevOptions, AnyMatrix, AnyMatrix, AnyMatrix, AnyMatrix> geev;
inline constexpr BufferSize geev_buffer_size(geev);
}  // namespace erased

/// Eigenvalues of each square item, which is left alone, and its left and right eigenvectors: VLᴴ A = diag(w) VLᴴ and
/// A VR = VR diag(w). The results are complex for every type, and vectors that are not wanted may be `{}`. Each column
/// has the norm 1, and its largest component is real and positive. The values are in no fixed order, but those of a
/// real item are exactly real or come in adjacent conjugate pairs, with the positive imaginary part first, and so do
/// its vectors. The results of a failed item are NaN. In a ragged batch they take their sizes from A.
template <Scalar T>
Event geev(Queue& queue, MatrixView<T> a, VectorView<std::complex<Real<T>>> w, MatrixView<std::complex<Real<T>>> vl,
           MatrixView<std::complex<Real<T>>> vr, const GeevOptions& options = {}, Workspace workspace = {}) {
  return erased::geev(queue, a, w, vl, vr, options, workspace);
}

/// The bytes of workspace that `geev` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t geev_buffer_size(Queue& queue, MatrixView<T> a, VectorView<std::complex<Real<T>>> w,
                             MatrixView<std::complex<Real<T>>> vl, MatrixView<std::complex<Real<T>>> vr,
                             const GeevOptions& options = {}) {
  return erased::geev_buffer_size(queue, a, w, vl, vr, options);
}

}  // namespace batchlas
