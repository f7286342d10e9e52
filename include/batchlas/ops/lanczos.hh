#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"

namespace batchlas {

struct LanczosOptions {
  Job jobz = Job::Vectors;
  Uplo uplo = Uplo::Lower;  ///< Of a dense A. A sparse one holds both triangles.
  AnyMatrix start{};     ///< A vector to start from, of any length. The default is random, and the same in every item.
  Span<int32_t> info{};  ///< Per item: 0, -1 for input that is not finite, or -4 if a sparse A is not Hermitian.
};

namespace erased {
extern const EntryPoint<LanczosOptions, AnyOperator, AnyMatrix, AnyMatrix> lanczos;
inline constexpr BufferSize lanczos_buffer_size(lanczos);
}  // namespace erased

/// Takes as many steps of Lanczos's method on each Hermitian item, dense or sparse, as `w` is long, and gives the
/// ascending Ritz values and their vectors `v`, which may be `{}` with `Job::None`. Those at the ends converge first,
/// and n steps give every eigenpair. It reorthogonalises in full, and goes on from a random vector after a breakdown.
template <Operator A>
Event lanczos(Queue& queue, const A& a, VectorView<Real<ScalarIn<A>>> w, MatrixView<ScalarIn<A>> v,
              const LanczosOptions& options = {}, Workspace workspace = {}) {
  return erased::lanczos(queue, a.erased(), w, v, options, workspace);
}

/// The bytes of workspace that `lanczos` needs for these arguments. Touches no data.
template <Operator A>
std::size_t lanczos_buffer_size(Queue& queue, const A& a, VectorView<Real<ScalarIn<A>>> w, MatrixView<ScalarIn<A>> v,
                                const LanczosOptions& options = {}) {
  return erased::lanczos_buffer_size(queue, a.erased(), w, v, options);
}

}  // namespace batchlas
