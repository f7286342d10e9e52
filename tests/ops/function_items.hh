#pragma once

#include "ops/items.hh"

namespace batchlas::test {

/// Whether the op takes its items from the two functions below.
bool is_matrix_function(const cases::Problem& problem);
Items hard_function_items(const cases::Problem& problem, uint32_t seed);
Items failing_function_items(const cases::Problem& problem);

}  // namespace batchlas::test
