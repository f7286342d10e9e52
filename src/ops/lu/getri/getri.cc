// Inverts from LU factors, by the kernels and the driver of getrs.
#include "batchlas/ops/getri.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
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

const Described getri_description(
    erased::getri, getri<Complex>, getri_op, checked_getri,
    {.summary = {.does = "Inverse from LU factors", .cuda = "`getrsBatched`", .cpu = "`getrs`"},
     .operands = {input("lu"), "c", input(vectors("pivots"))},
     .c = "n lu[n] pivots[n] c[n] info"});

}  // namespace

constinit decltype(erased::getri) erased::getri{getri_description};

}  // namespace batchlas
