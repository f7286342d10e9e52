// The methods of syevx that are made of other ops.
#pragma once

#include "ops/eigen/syevx/call.hh"
#include "select/context.hh"

namespace batchlas::ops {

using SyevxDriver = void(select::Context&, const Syevx&, const select::Knobs&);

SyevxDriver syevx_direct, syevx_subset, syevx_filtered, syevx_lobpcg;

}  // namespace batchlas::ops
