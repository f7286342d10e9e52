// The SVD of a few very tall or very wide items.
#pragma once

#include "ops/svd/gesvd/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

select::FamilyOf<Gesvd> gesvd_tree();

}  // namespace batchlas::ops
