// The families of gees and geev that serve any order.
#pragma once

#include "ops/general/gees/call.hh"
#include "ops/general/geev/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

select::FamilyOf<Gees> blocked_gees();
select::FamilyOf<Gees> sorting_gees();
select::FamilyOf<Geev> blocked_geev();

}  // namespace batchlas::ops
