// The key and the family that iluk_factorize and iluk_apply share.
#pragma once

#include "passes/drivers.hh"

namespace batchlas::ops {

template <class Call>
typename select::Op<Call>::Definition levels_op(const char* name,
                                                void (*run)(select::Context&, const Call&, const select::Knobs&)) {
  return {.name = name,
          .fields = {select::exact_key("type"), select::log_key("n")},
          .key = [](const Call& call) { return select::Key{call.dtype(), call.factors.lu.rows}; },
          .families = {select::driver<Call>("levels", passes::always, run)}};
}

}  // namespace batchlas::ops
