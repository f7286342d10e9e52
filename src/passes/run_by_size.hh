// The family `sizes`, which runs a ragged batch as a few classes of like sizes. Each class selects for itself, and so
// takes only the threads, registers and shared memory that its sizes need. As the sizes are on the device, every class
// goes over the whole batch, in which the items of the others are empty.
#pragma once

#include "passes/drivers.hh"

namespace batchlas::passes {

struct SizeClass {
  int64_t bound;
  const int32_t* rows;
  const int32_t* cols;
  int32_t* info;
  int32_t* pivots;

  /// The leading part of an operand.
  AnyMatrix leading(const AnyMatrix& a) const {
    return a.block(0, 0, std::min(a.rows, bound), std::min(a.cols, bound));
  }

  /// The same of one that has the shape of A, with the sizes of this class.
  AnyMatrix members(const AnyMatrix& a) const {
    AnyMatrix part = leading(a);
    part.active_rows = rows;
    part.active_cols = cols;
    part.skipped_rows = part.skipped_cols = 0;
    return a.given() ? part : a;
  }
};

/// `part_of(call, size class)` gives that class's call. A `Call` has an `a` and an `order()`, and may have `info` and
/// `pivots`.
template <class Call>
select::FamilyOf<Call> by_size(Call (*part_of)(const Call&, const SizeClass&)) {
  using namespace select;
  const auto can_run = [](const Context& context, const Call& call, const Knobs&) -> Refusal {
    if (!call.a.ragged() || call.a.empty() || call.order() <= 16)
      return "it is not ragged, or has an order of at most 16";
    if (std::ranges::count(context.callers(), &operation_for<Call>()) > 0) return "it is part of a call of its own op";
    return precision_refusal(context, call.dtype());
  };
  const auto run = [=](Context& context, const Call& call, const Knobs& knobs) {
    const int64_t batch = call.a.batch;
    const int64_t step = ((call.order() - 1) / (16 * knobs["classes"]) + 1) * 16;
    const SizeClasses classes{call.a, step, (call.order() - 1) / step + 1};
    const DealBySize deal{classes, integers(context, classes.count, batch), integers(context, classes.count, batch)};
    int32_t* const info = integers(context, classes.count, batch);
    const int64_t steps = requires { call.pivots; } ? std::min(call.a.rows, call.a.cols) : 0;
    int32_t* const pivots = integers(context, classes.count * steps, batch);
    run_pass(context, deal);
    for (int64_t index = 0; index < classes.count; ++index) {
      const int64_t first = index * batch;
      context.run(part_of(
          call, {(index + 1) * step, deal.rows + first, deal.cols + first, info + first, pivots + first * steps}));
    }
    CollectBySize collect{classes, info, pivots, nullptr, nullptr};
    if constexpr (requires { call.info; }) collect.info = call.info;
    if constexpr (requires { call.pivots; }) collect.pivots = call.pivots;
    if (collect.info != nullptr || collect.pivots != nullptr) run_pass(context, collect);
  };
  return ragged_too(family<Call>("sizes", FamilyKind::Driver, {{"classes", {4, 2}}}, can_run, run));
}

}  // namespace batchlas::passes
