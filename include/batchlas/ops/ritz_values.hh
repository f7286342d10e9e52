#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"

namespace batchlas {

struct RitzValuesOptions {
  Uplo uplo = Uplo::Lower;  ///< Of a dense A. A sparse one holds both triangles.
};

namespace erased {
extern const EntryPoint<RitzValuesOptions, AnyOperator, AnyMatrix, AnyMatrix> ritz_values;
inline constexpr BufferSize ritz_values_buffer_size(ritz_values);
}  // namespace erased

/// Sets each entry of `w` to xᴴ A x / xᴴ x for that column x of `x`, where A is Hermitian, dense or sparse. It is NaN
/// if x is zero, or if it or A is not finite.
template <Operator A>
Event ritz_values(Queue& queue, const A& a, MatrixOf<ScalarIn<A>> x, VectorView<Real<ScalarIn<A>>> w,
                  const RitzValuesOptions& options = {}, Workspace workspace = {}) {
  return erased::ritz_values(queue, a.erased(), x, w, options, workspace);
}

/// The bytes of workspace that `ritz_values` needs for these arguments. Touches no data.
template <Operator A>
std::size_t ritz_values_buffer_size(Queue& queue, const A& a, MatrixOf<ScalarIn<A>> x, VectorView<Real<ScalarIn<A>>> w,
                                    const RitzValuesOptions& options = {}) {
  return erased::ritz_values_buffer_size(queue, a.erased(), x, w, options);
}

}  // namespace batchlas
