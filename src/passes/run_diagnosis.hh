#pragma once

#include "passes/diagnosis.hh"
#include "select/context.hh"

namespace batchlas::passes {

/// For operands that the op before it has checked. It works out `packed` itself.
void diagnose(select::Context& context, Diagnosis call);

}  // namespace batchlas::passes
