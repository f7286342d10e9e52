// The check of incomplete factors as an operand.
#pragma once

#include "batchlas/views.hh"
#include "ops/sparse/iluk_apply/call.hh"
#include "runtime/csr.hh"

namespace batchlas::ops {

/// Checks the factors. If they have only one item, the whole batch shares it.
inline AnyIlu checked_factors(runtime::Arguments& arguments, AnyIlu factors, int64_t order) {
  AnyCsr& lu = factors.lu;
  for (AnyMatrix* array : {&lu.values, &lu.row_offsets, &lu.column_indices, &factors.schedule}) {
    if (array->batch == 1) *array = detail::broadcast(*array, arguments.batch());
  }
  runtime::sparse_input(arguments, "the factors", lu);
  arguments.input("the factors' schedule", factors.schedule, {order, ScheduleColumns, DType::I32});
  return factors;
}

}  // namespace batchlas::ops
