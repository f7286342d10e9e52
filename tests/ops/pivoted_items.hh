// The items of the indefinite factorisations, of pstrf and of cholesky_update, which fail in ways of their own.
#pragma once

#include "ops/items.hh"

namespace batchlas::test {

bool fails_as_pivoted(const cases::Problem& problem);
Items failing_pivoted_items(const cases::Problem& problem);

/// Of finite items, those that such an op must get right, with the `info` that it may give. Other ops keep them all.
Items fit_for_pivoting(const cases::Problem& problem, Items items);

}  // namespace batchlas::test
