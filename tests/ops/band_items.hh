// Items for the ops whose "A" is the storage of a band or of a chain of blocks. The case's `derive` still runs on each.
#pragma once

#include "ops/items.hh"

namespace batchlas::test {

bool is_banded(const cases::Problem& problem);
Items failing_band_items(const cases::Problem& problem);
Items hard_band_items(const cases::Problem& problem);

}  // namespace batchlas::test
