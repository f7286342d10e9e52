// The families of a solver that factorises and then solves, each through an op of its own.
#pragma once

#include <algorithm>

#include "ops/blas/gemm/families.hh"
#include "ops/lu/getrs/call.hh"
#include "passes/drivers.hh"

namespace batchlas::ops {

/// Checks the operands of such a solver, and gives a `Call` that has them. A is factorised in place unless `out` is
/// given.
template <class Call>
Call checked_system(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& out) {
  arguments.lead("A", a);
  const bool in_place = !out.given();
  const runtime::Shape shape{a.rows, a.rows};
  const AnyMatrix matrix = square(in_place ? arguments.output("A", a, shape) : arguments.input("A", a, shape));
  const AnyMatrix sides = arguments.with_active_rows("B", b, matrix.active_rows);
  return {.a = matrix, .b = sides, .x = arguments.updated("B", sides, out, {a.rows, b.cols}), .in_place = in_place};
}

/// `factorise(context, call)` runs the factorisation, and returns the `Step` that is left. `retry` may follow it.
/// The vendor's family lets the factorisation choose for itself too, and takes a large batch in chunks.
template <class Step, class Call>
std::vector<select::FamilyOf<Call>> after_factors(std::vector<select::FamilyOf<Call>> families,
                                                  Step (*factorise)(select::Context&, const Call&),
                                                  void (*retry)(select::Context&, const Call&,
                                                                const Solve&) = nullptr) {
  using namespace select;
  const auto in_steps = [=](Context& context, const Call& call, const Knobs&) {
    const Step step = factorise(context, call);
    if (step.x.empty()) return;
    context.run(step);
    if (retry != nullptr) retry(context, call, step);
  };
  const auto anything = [](const Context& context, const Call& call, const Knobs&) {
    return precision_refusal(context, call.dtype());
  };
  families.push_back(ragged_too(family<Call>("steps", FamilyKind::Driver, {}, anything, in_steps)));

  const Family solver = vendor_family<Solve>();
  const auto can_run = [=](const Context& context, const Call& call, const Knobs& knobs) {
    const Solve like{.factors = call.a, .b = call.b, .x = call.x, .cholesky = std::is_same_v<Step, Potrs>};
    return solver.can_run(context, &like, knobs);
  };
  const auto in_chunks = [=](Context& context, const Call& call, const Knobs& knobs) {
    const int64_t size = std::max<int64_t>((int64_t{1} << 26) / std::max<int64_t>(call.a.rows * call.a.rows, 1024), 1);
    for_each_chunk(context, call.a.batch, size, [&](int64_t first, int64_t count) {
      const Solve step = factorise(context, call.items(first, count));
      if (step.x.empty()) return;
      solver.run(context, &step, knobs);
      if (retry != nullptr) retry(context, call.items(first, count), step);
    });
  };
  families.push_back(family<Call>("vendor", FamilyKind::Vendor, {}, can_run, in_chunks));
  families.back().linked = solver.linked;
  return families;
}

}  // namespace batchlas::ops
