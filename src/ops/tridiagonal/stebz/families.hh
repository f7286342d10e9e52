// The key that stebz and stein share.
#pragma once

#include "passes/drivers.hh"

namespace batchlas::ops {

template <class Call>
typename select::Op<Call>::Definition subset_op(const char* name, const char* family,
                                                void (*run)(select::Context&, const Call&, const select::Knobs&)) {
  return {.name = name,
          .fields = {select::exact_key("type"), select::log_key("n"), select::log_key("k"), select::log_key("batch")},
          .key = [](const Call& call) { return select::Key{call.dtype(), call.d.rows, call.w.rows, call.d.batch}; },
          .families = {select::driver<Call>(family, passes::always, run)}};
}

}  // namespace batchlas::ops
