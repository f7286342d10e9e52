#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct HseqrOptions {
  Job jobz = Job::Vectors;
  bool accumulate = false;  ///< `z` holds a matrix Q, such as that of `gehrd`, and becomes Q Z.
  Span<int32_t> info{};     ///< Per item: 0, -1 for H that is not finite, or positive if it did not converge.
  AnyMatrix out{};          ///< Takes T, and H is left alone.
};

namespace erased {
extern const EntryPoint<HseqrOptions, AnyMatrix, AnyMatrix, AnyMatrix> hseqr;
inline constexpr BufferSize hseqr_buffer_size(hseqr);
}  // namespace erased

/// Overwrites each upper Hessenberg item with T of its Schur form H = Z T Zᴴ. The entries below the first subdiagonal
/// are not read, so they may be the reflectors of `gehrd`, and they become 0. T and the eigenvalues `w` are as in
/// `gees`. With `Job::None`, `z` may be `{}`. The results of a failed item are NaN.
template <Scalar T>
Event hseqr(Queue& queue, MatrixView<T> h, VectorView<std::complex<Real<T>>> w, MatrixView<std::remove_const_t<T>> z,
            const HseqrOptions& options = {}, Workspace workspace = {}) {
  return erased::hseqr(queue, h, w, z, options, workspace);
}

/// The bytes of workspace that `hseqr` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t hseqr_buffer_size(Queue& queue, MatrixView<T> h, VectorView<std::complex<Real<T>>> w,
                              MatrixView<std::remove_const_t<T>> z, const HseqrOptions& options = {}) {
  return erased::hseqr_buffer_size(queue, h, w, z, options);
}

}  // namespace batchlas
