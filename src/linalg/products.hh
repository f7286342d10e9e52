#pragma once

#include "ops/blas/gemm/call.hh"
#include "select/context.hh"

namespace batchlas::linalg {

/// Calls `run` for a product whose batch has been folded into the columns of B and C. A small A would leave most of a
/// GPU's tile empty, so there the columns go in panels, as a batch of items that are still much larger than A.
void in_panels(const select::Context& context, const ops::Product& folded,
               const std::function<void(const ops::Product&)>& run);

}  // namespace batchlas::linalg
