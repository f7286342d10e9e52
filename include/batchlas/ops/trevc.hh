#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct TrevcOptions {
  Job jobvl = Job::None;
  Job jobvr = Job::Vectors;
  Span<int32_t> info{};  ///< Per item: 0, or -1 for T that is not finite.
  AnyMatrix z{};         ///< If given, the vectors are those of Z T Zᴴ.
};

namespace erased {
extern const EntryPoint<TrevcOptions, AnyMatrix, AnyMatrix, AnyMatrix> trevc;
inline constexpr BufferSize trevc_buffer_size(trevc);
}  // namespace erased

/// Left and right eigenvectors of each item T, which must be a Schur form as `gees` and `hseqr` give it. They are
/// complex, come in the order of T's diagonal, and are normalised as in `geev`. Those that are not wanted may be `{}`.
/// Nothing overflows, however close the eigenvalues are. The results of a failed item are NaN.
template <Scalar T>
Event trevc(Queue& queue, MatrixView<T> t, MatrixView<std::complex<Real<T>>> vl, MatrixView<std::complex<Real<T>>> vr,
            const TrevcOptions& options = {}, Workspace workspace = {}) {
  return erased::trevc(queue, t, vl, vr, options, workspace);
}

/// The bytes of workspace that `trevc` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t trevc_buffer_size(Queue& queue, MatrixView<T> t, MatrixView<std::complex<Real<T>>> vl,
                              MatrixView<std::complex<Real<T>>> vr, const TrevcOptions& options = {}) {
  return erased::trevc_buffer_size(queue, t, vl, vr, options);
}

}  // namespace batchlas
