#include "batchlas/ops/gebal.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/general/gebal/kernel_pass.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using ops::Gebal;
using namespace descriptions;
using namespace select;

Gebal checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& scale,
              const Span<int32_t>& permutation, const GebalOptions& options) {
  using enum Balance;
  arguments.lead("A", a);
  const Balance job = arguments.flag("job", options.job, {None, Permute, Scale, Both});
  return {.a = ops::square(a),
          .balanced = arguments.updated("A", a, options.out, {a.rows, a.rows}),
          .scale = arguments.output("scale", scale, {a.rows, 1, real_type(a.dtype)}),
          .permutation = arguments.indices("permutation", permutation, a.rows),
          .permutes = job == Permute || job == Both,
          .scales = job == Scale || job == Both,
          .low = arguments.optional_indices("low", options.low, 1),
          .high = arguments.optional_indices("high", options.high, 1),
          .info = arguments.info(options.info)};
}

/// The entries of an item are counted in 32 bits.
Refusal countable(const Gebal& call, const Knobs& /*knobs*/) { return order_at_most<46000>(call); }

void in_groups(Context& context, const Gebal& call, const Knobs& /*knobs*/) {
  passes::run_groups(context, ops::BalanceItems{call});
}

const auto& gebal_op = define_op<Gebal>({
    .name = "gebal",
    .fields = {exact_key("type"), log_key("n")},
    .key = [](const Gebal& call) { return Key{call.dtype(), call.order()}; },
    .families = {ragged_too(driver<Gebal>("group", countable, in_groups))},
});

const Described gebal_description(erased::gebal, gebal<Complex>, gebal_op, checked,
                                  {.summary = {.does = "Balancing"},
                                   .operands = {"a", "scale", vectors("permutation")},
                                   .c = "job n a[n] scale[n] permutation[n] low high info"});

}  // namespace

constinit decltype(erased::gebal) erased::gebal{gebal_description};

}  // namespace batchlas
