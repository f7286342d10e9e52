#pragma once

#include "ops/svd/gesvd/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

select::FamilyOf<Gesvd> gesvd_preconditioned();

}  // namespace batchlas::ops
