#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/ops/stebz.hh"

namespace batchlas {

enum class Method : char { Auto = 'A', Direct = 'D', DirectSubset = 'S', Filtered = 'F', LOBPCG = 'L' };
enum class Preconditioner : char { None = 'N', Jacobi = 'J', ILUK = 'I' };

struct SyevxOptions {
  Job jobz = Job::Vectors;
  Uplo uplo = Uplo::Lower;  ///< Of a dense A. A sparse one holds both triangles.
  Range range = Range::Smallest;
  int64_t first = 0;  ///< With `Range::Index`: the rank, from 0, of the first eigenvalue that is wanted.
  double low = 0;     ///< With `Range::Value`: those above `low` and up to `high` are wanted.
  double high = 0;
  Method method = Method::Auto;                          ///< The two that iterate take no `Index` or `Value`.
  Preconditioner preconditioner = Preconditioner::None;  ///< Any other implies LOBPCG.
  AnyIlu factors{};            ///< For `ILUK`: of a positive definite matrix near A, or near a shift of it.
  double tolerance = 0;        ///< If not 0, an iteration stops once every ‖A v − λ v‖₂ is at most this times ‖A‖₁.
  int64_t max_iterations = 0;  ///< 0 is 1000 + 30 n. An item that stagnates stops sooner.
  AnyMatrix guess{};           ///< Up to k vectors for an iteration to start from, which may be wrong. It may be V.
  AnyMatrix history{};         ///< A vector for the worst such ratio of each iteration. Implies iterating.
  Span<int32_t> counts{};      ///< Per item: how many are in the range, which may be more than `w` has room for.
  Span<int32_t> info{};        ///< Per item: 0, -1 if not finite, -4 if not Hermitian, or the pairs that are left.
  double accuracy = 0;         ///< The relative error that an iteration may leave in a value. 0 is the type's own.
};

namespace erased {
extern const EntryPoint<SyevxOptions, AnyOperator, AnyMatrix, AnyMatrix> syevx;
inline constexpr BufferSize syevx_buffer_size(syevx);
}  // namespace erased

/// Finds as many eigenvalues of each Hermitian item, dense or sparse, as `w` is long, ascending, and orthonormal
/// eigenvectors in the columns of `v`, which may be `{}` with `Job::None`. Each has its largest component real and
/// positive. Results beyond a range's count are NaN, as are those of an item that is not finite, or is sparse and not
/// Hermitian. One that has not converged keeps its last approximations. A is left alone. An iteration waits for the
/// queue at every step, and with neither `tolerance` nor `accuracy` it goes on until only rounding is left.
/// With `Auto` and no `max_iterations`, a direct method finishes the items that it is slow on, up to order 4096.
/// One also stands in for an iteration whose basis would fill most of the space, and leaves `history` NaN.
template <Operator A>
Event syevx(Queue& queue, const A& a, VectorView<Real<ScalarIn<A>>> w, MatrixView<ScalarIn<A>> v,
            const SyevxOptions& options = {}, Workspace workspace = {}) {
  return erased::syevx(queue, a.erased(), w, v, options, workspace);
}

/// The bytes of workspace that `syevx` needs for these arguments. Touches no data.
template <Operator A>
std::size_t syevx_buffer_size(Queue& queue, const A& a, VectorView<Real<ScalarIn<A>>> w, MatrixView<ScalarIn<A>> v,
                              const SyevxOptions& options = {}) {
  return erased::syevx_buffer_size(queue, a.erased(), w, v, options);
}

}  // namespace batchlas
