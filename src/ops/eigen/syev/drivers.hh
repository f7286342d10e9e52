#pragma once

#include "ops/eigen/syev/call.hh"
#include "select/context.hh"

namespace batchlas::ops {

void syev_blocked(select::Context& context, const Syev& call, const select::Knobs& knobs);
void syev_two_stage(select::Context& context, const Syev& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
