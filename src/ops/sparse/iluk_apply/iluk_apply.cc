#include "batchlas/ops/iluk_apply.hh"

#include "descriptions/described.hh"
#include "ops/sparse/iluk_apply/checks.hh"
#include "ops/sparse/iluk_apply/families.hh"
#include "ops/sparse/iluk_apply/kernel_levels.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

IluApply checked_system(runtime::Arguments& arguments, const AnyIlu& factors, const AnyMatrix& b,
                        const IlukApplyOptions& options) {
  arguments.lead("B", b);
  const AnyMatrix x = arguments.updated("B", b, options.out, {factors.lu.rows, b.cols});
  return {.factors = checked_factors(arguments, factors, b.rows), .b = b, .x = x};
}

void solve(Context& context, const IluApply& call, const Knobs& /*knobs*/) { run_groups(context, SolveByLevels{call}); }

const auto& apply_op = define_op<IluApply>(levels_op<IluApply>("iluk_apply", solve));

const Described iluk_apply_description(erased::iluk_apply, iluk_apply<Complex>, apply_op, checked_system,
                                       {.summary = {.does = "Solve with incomplete LU factors"},
                                        .operands = {input("factors"), "b"},
                                        .c = "n nrhs factors b[n,nrhs]"});

}  // namespace

constinit decltype(erased::iluk_apply) erased::iluk_apply{iluk_apply_description};

}  // namespace batchlas
