// The call and the key that cond and det share: each gives one number for each item.
#pragma once

#include "passes/drivers.hh"

namespace batchlas::ops {

struct Measure {
  AnyMatrix a;
  AnyMatrix values;
  AnyMatrix logs{};
  Norm kind = Norm::One;

  DType dtype() const { return a.dtype; }
};

inline select::Op<Measure>::Definition measure_op(std::string name, std::string family,
                                                  void (*run)(select::Context&, const Measure&, const select::Knobs&)) {
  return {.name = std::move(name),
          .fields = {select::exact_key("type"), select::log_key("n", 3), select::log_key("batch")},
          .key = [](const Measure& call) { return select::Key{call.dtype(), call.a.rows, call.a.batch}; },
          .families = {select::ragged_too(select::driver<Measure>(std::move(family), passes::always, run))}};
}

}  // namespace batchlas::ops
