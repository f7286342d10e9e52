#pragma once

#include "passes/diagnosis.hh"
#include "runtime/queue_state.hh"

namespace batchlas::passes {

/// For operands that the op before it has checked. It selects nothing, takes no scratch and does not wait.
void diagnose(const Queue& queue, const Diagnosis& call);

}  // namespace batchlas::passes
