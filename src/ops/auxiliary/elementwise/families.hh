// The families that elementwise, lascl and transpose share.
#pragma once

#include "ops/auxiliary/elementwise/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

select::Op<Map>::Definition map_op(std::string name, bool with_tiles);

}  // namespace batchlas::ops
