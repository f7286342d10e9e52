// Determinants, from the pivots of an LU factorisation.
#include "batchlas/ops/det.hh"

#include "descriptions/described.hh"
#include "ops/auxiliary/cond/families.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/lu/det/kernel_pivots.hh"
#include "ops/lu/getrf/call.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Measure checked_det(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& dets,
                    const DetOptions& options) {
  arguments.lead("A", a);
  return {
      .a = square(arguments.input("A", a, {a.rows, a.rows})),
      .values = arguments.output("dets", dets, {1, 1}),
      .logs = options.logs.given() ? arguments.output("logs", options.logs, {1, 1, real_type(a.dtype)}) : AnyMatrix{}};
}

void determinant(Context& context, const Measure& call, const Knobs& /*knobs*/) {
  const AnyMatrix factors = scratch_like(context, call.a);
  int32_t* const pivots = integers(context, call.a.rows, call.a.batch);
  if (!factors.empty()) context.run(Getrf{.a = call.a, .out = factors, .pivots = pivots});
  run_groups(
      context,
      RetryPass(
          MultiplyPivots{.a = call.a, .factors = factors, .pivots = pivots, .dets = call.values, .logs = call.logs},
          context.device().is_gpu()));
}

const auto& det_op = define_op<Measure>(measure_op("det", "lu", determinant));

const Described det_description(erased::det, det<Complex>, det_op, checked_det,
                                {.summary = {.does = "Determinant"},
                                 .operands = {input("a"), "dets"},
                                 .options = {reals(vectors("logs"))},
                                 .c = "n a[n] dets logs"});

}  // namespace

constinit decltype(erased::det) erased::det{det_description};

}  // namespace batchlas
