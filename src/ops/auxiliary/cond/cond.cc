// The numbers that come from a factorisation: cond and det.
#include "batchlas/ops/cond.hh"

#include "batchlas/ops/det.hh"
#include "ops/auxiliary/cond/kernel_norms.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/auxiliary/norm/spectral.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/lu/gesv/call.hh"
#include "ops/lu/getrf/call.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

struct Measure {
  AnyMatrix a;
  AnyMatrix values;
  AnyMatrix logs{};
  Norm kind = Norm::One;

  DType dtype() const { return a.dtype; }
};

Measure checked_cond(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& conditions,
                     const CondOptions& options) {
  arguments.lead("A", a);
  const bool spectral = options.kind == Norm::Spectral;
  return {.a = spectral ? arguments.input("A", a, {a.rows, a.cols}) : square(arguments.input("A", a, {a.rows, a.rows})),
          .values = arguments.output("conditions", conditions, {1, 1, real_type(a.dtype)}),
          .kind = arguments.flag("kind", options.kind, {Norm::One, Norm::Inf, Norm::Frobenius, Norm::Spectral})};
}

Measure checked_det(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& dets,
                    const DetOptions& options) {
  arguments.lead("A", a);
  return {
      .a = square(arguments.input("A", a, {a.rows, a.rows})),
      .values = arguments.output("dets", dets, {1, 1}),
      .logs = options.logs.given() ? arguments.output("logs", options.logs, {1, 1, real_type(a.dtype)}) : AnyMatrix{}};
}

/// A is scaled first, so that its inverse overflows only where the result does.
void condition(Context& context, const Measure& call, const Knobs& /*knobs*/) {
  if (call.kind == Norm::Spectral) return measure_spectrum(context, call.a, call.values, true);
  if (call.a.empty()) return run_pass(context, Move{.to = call.values, .diagonal = 0});
  const auto norms_of = [&](const AnyMatrix& a) {
    const AnyMatrix norms = context.scratch(real_type(a.dtype), 1, 1, a.batch);
    context.run(
        NormOf{call.kind == Norm::Inf ? a.transposed() : a, norms, call.kind == Norm::Inf ? Norm::One : call.kind});
    return norms;
  };
  const AnyMatrix scaled = scratch_like(context, call.a);
  const AnyMatrix inverse = scratch_like(context, call.a);
  int32_t* const info = integers(context, 1, call.a.batch);
  AnyMatrix norms = norms_of(call.a);
  norms.inc = 0;
  run_pass(context, Rescale{.from = call.a, .to = scaled, .divisors = norms, .roughly = true});
  context.run(Inv{{.a = scaled, .b = {}, .x = inverse, .in_place = false, .info = info}});
  run_pass(context, MultiplyNorms{call.kind == Norm::Inf ? scaled.transposed() : scaled, call.kind == Norm::Frobenius,
                                  norms, norms_of(inverse), info, call.values});
}

void determinant(Context& context, const Measure& call, const Knobs& /*knobs*/) {
  const AnyMatrix factors = scratch_like(context, call.a);
  int32_t* const pivots = integers(context, call.a.rows, call.a.batch);
  if (!factors.empty()) context.run(Getrf{call.a, factors, pivots});
  run_groups(context,
             RetryPass(MultiplyPivots{call.a, factors, pivots, call.values, call.logs}, context.device().is_gpu()));
}

Op<Measure>::Definition measure_op(std::string name, std::string family,
                                   void (*run)(Context&, const Measure&, const Knobs&)) {
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
          .key = [](const Measure& call) { return Key{call.dtype(), call.a.rows, call.a.batch}; },
          .families = {ragged_too(driver<Measure>(std::move(family), always, run))}};
}

const auto& cond_op = define_op<Measure>(measure_op("cond", "factors", condition));
const auto& det_op = define_op<Measure>(measure_op("det", "lu", determinant));

}  // namespace

Event erased::cond(Queue& queue, const AnyMatrix& a, const AnyMatrix& conditions, const CondOptions& options,
                   Workspace workspace) {
  return submit(cond_op, queue, workspace, checked_cond, a, conditions, options);
}

std::size_t erased::cond_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& conditions,
                                     const CondOptions& options) {
  return buffer_size(cond_op, queue, checked_cond, a, conditions, options);
}

Event erased::det(Queue& queue, const AnyMatrix& a, const AnyMatrix& dets, const DetOptions& options,
                  Workspace workspace) {
  return submit(det_op, queue, workspace, checked_det, a, dets, options);
}

std::size_t erased::det_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& dets,
                                    const DetOptions& options) {
  return buffer_size(det_op, queue, checked_det, a, dets, options);
}

}  // namespace batchlas
