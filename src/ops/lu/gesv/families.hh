// The families that gesv and inv share.
#pragma once

#include "ops/lu/gesv/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

/// The families of inv if `inverts`, and else those of gesv.
std::vector<select::FamilyOf<Gesv>> gesv_families(bool inverts);

}  // namespace batchlas::ops
