#pragma once

#include "passes/cofactors.hh"
#include "passes/conjugation.hh"
#include "passes/cotangents.hh"
#include "passes/degeneracy.hh"
#include "runtime/queue_state.hh"

namespace batchlas::passes {

/// Runs a pass of the four headers above. It checks no shape, selects nothing, takes no scratch and does not wait.
template <class Pass>
void run_derivative_pass(const Queue& queue, const Pass& pass);

}  // namespace batchlas::passes
