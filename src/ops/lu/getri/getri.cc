// Inverts from LU factors, by the kernels and the driver of getrs.
#include "batchlas/ops/getri.hh"

#include "ops/blas/gemm/families.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/families.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace select;

/// Solving Aᵀ Xᵀ = I makes X A − I small, as LAPACK does.
Solve checked_getri(runtime::Arguments& arguments, const AnyMatrix& lu, const AnyMatrix& c, Span<const int32_t> pivots,
                    const GetriOptions& options) {
  arguments.lead("A", lu);
  const AnyMatrix factors = square(arguments.input("A", lu, {lu.rows, lu.rows}));
  const AnyMatrix x = arguments.with_active_rows("C", square(c), factors.active_rows);
  return {.factors = factors,
          .b = {},
          .x = square(arguments.output("C", x, {lu.rows, lu.rows})).transposed(),
          .trans = Transpose::Trans,
          .pivots = arguments.given_indices("pivots", pivots, lu.rows),
          .first_row = options.from_zero ? 0 : 1,
          .checks = true,
          .info = arguments.info(options.info)};
}

const auto& getri_op = define_op<Solve>(solve_op("getri"));

}  // namespace

Event erased::getri(Queue& queue, const AnyMatrix& lu, const AnyMatrix& c, Span<const int32_t> pivots,
                    const GetriOptions& options, Workspace workspace) {
  return submit(getri_op, queue, workspace, checked_getri, lu, c, pivots, options);
}

std::size_t erased::getri_buffer_size(Queue& queue, const AnyMatrix& lu, const AnyMatrix& c, Span<const int32_t> pivots,
                                      const GetriOptions& options) {
  return buffer_size(getri_op, queue, checked_getri, lu, c, pivots, options);
}

}  // namespace batchlas
