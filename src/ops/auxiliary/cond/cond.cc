// Condition numbers, from the norms of a matrix and of its inverse, or from its singular values.
#include "batchlas/ops/cond.hh"

#include "descriptions/described.hh"
#include "ops/auxiliary/cond/families.hh"
#include "ops/auxiliary/cond/kernel_norms.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/auxiliary/norm/spectral.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/lu/gesv/call.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Measure checked_cond(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& conditions,
                     const CondOptions& options) {
  arguments.lead("A", a);
  const bool spectral = options.kind == Norm::Spectral;
  return {.a = spectral ? arguments.input("A", a, {a.rows, a.cols}) : square(arguments.input("A", a, {a.rows, a.rows})),
          .values = arguments.output("conditions", conditions, {1, 1, real_type(a.dtype)}),
          .kind = arguments.flag("kind", options.kind, {Norm::One, Norm::Inf, Norm::Frobenius, Norm::Spectral})};
}

/// A is scaled first, so that its inverse overflows only where the result does.
void condition(Context& context, const Measure& call, const Knobs& /*knobs*/) {
  if (call.kind == Norm::Spectral) return measure_spectrum(context, call.a, call.values, true);
  if (call.a.empty()) return run_pass(context, Move{.to = call.values, .diagonal = 0});
  const auto norms_of = [&](const AnyMatrix& a) {
    const AnyMatrix norms = context.scratch(real_type(a.dtype), 1, 1, a.batch);
    context.run(NormOf::any_kind(a, norms, call.kind));
    return norms;
  };
  const AnyMatrix scaled = scratch_like(context, call.a);
  const AnyMatrix inverse = scratch_like(context, call.a);
  int32_t* const info = integers(context, 1, call.a.batch);
  AnyMatrix norms = norms_of(call.a);
  norms.inc = 0;
  run_pass(context, Rescale{.from = call.a, .to = scaled, .divisors = norms, .roughly = true});
  context.run(Inv{{.a = scaled, .b = {}, .x = inverse, .in_place = false, .info = info}});
  run_pass(context, MultiplyNorms{.scaled = call.kind == Norm::Inf ? scaled.transposed() : scaled,
                                  .frobenius = call.kind == Norm::Frobenius,
                                  .norms = norms,
                                  .inverse_norms = norms_of(inverse),
                                  .info = info,
                                  .conditions = call.values});
}

const auto& cond_op = define_op<Measure>(measure_op("cond", "factors", condition));

const Described cond_description(erased::cond, cond<Complex>, cond_op, checked_cond,
                                 {.summary = {.does = "Condition number"},
                                  .operands = {input("a"), "conditions"},
                                  .c = "kind m n a[m,n] conditions"});

}  // namespace

constinit decltype(erased::cond) erased::cond{cond_description};

}  // namespace batchlas
