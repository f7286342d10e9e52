#include "batchlas/ops/weigh.hh"

#include <cmath>

#include "descriptions/described.hh"
#include "ops/eigen/weigh/call.hh"
#include "ops/eigen/weigh/kernel_weights.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Weigh checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& w, const WeighOptions& options) {
  using enum Weight;
  arguments.lead("A", a);
  if (!std::isfinite(options.power)) runtime::reject("weigh: power is {}, but must be finite", options.power);
  if (!(options.cutoff >= 0)) runtime::reject("weigh: cutoff is {}, but must be at least 0", options.cutoff);
  if (options.matrix.given() && a.rows != a.cols)
    runtime::reject("weigh: A is {}x{}, but must be square to hold the vectors of a matrix", a.rows, a.cols);
  return {.a = a,
          .w = arguments.input("w", w, {a.cols, 1, real_type(a.dtype)}),
          .out = arguments.updated("A", a, options.out, {a.rows, a.cols}),
          .function = static_cast<Weigh::Function>(
              arguments.flag("function", options.function, {Power, Log, Exp, Pseudoinverse})),
          .power = options.power,
          .cutoff = options.cutoff,
          .counts = arguments.optional_indices("counts", options.counts, 1),
          .info = arguments.info(options.info),
          .matrix = options.matrix.given() ? arguments.input("matrix", options.matrix, {a.cols, a.cols}) : AnyMatrix{},
          .upper = arguments.flag("uplo", options.uplo) == Uplo::Upper};
}

void weigh_columns(Context& context, const Weigh& call, const Knobs& /*knobs*/) {
  const AnyMatrix weights = reals_for(context, call.a, call.a.cols);
  run_pass(context, FindWeights{.call = call, .weights = weights});
  run_pass(context, ApplyWeights{.call = call, .weights = weights});
}

const auto& weigh_op = define_op<Weigh>({
    .name = "weigh",
    .fields = {exact_key("type"), log_key("n"), log_key("batch")},
    .key = [](const Weigh& call) { return Key{call.dtype(), call.a.cols, call.a.batch}; },
    .families = {ragged_too(driver<Weigh>("columns", always, weigh_columns))},
});

const Described weigh_description(erased::weigh, weigh<Complex>, weigh_op, checked,
                                  {.summary = {.does = "From a spectrum to a matrix function"},
                                   .operands = {"a", input("w")},
                                   .options = {input("matrix")},
                                   .c = "function m n power cutoff a[m,n] w[n] counts info"});

}  // namespace

constinit decltype(erased::weigh) erased::weigh{weigh_description};

}  // namespace batchlas
