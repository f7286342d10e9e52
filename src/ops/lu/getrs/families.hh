// The checks and the families that getrs, getri and potrs share.
#pragma once

#include "ops/lu/getrs/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

Solve checked_solve(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& out);

select::Op<Solve>::Definition solve_op(std::string name);

}  // namespace batchlas::ops
