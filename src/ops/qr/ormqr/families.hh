// The checks and the families that ormqr and orgqr share.
#pragma once

#include "ops/qr/ormqr/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

AnyMatrix checked_tau(runtime::Arguments& arguments, const AnyMatrix& tau, const AnyMatrix& a);

select::Op<Ormqr>::Definition reflectors_op(std::string name);

}  // namespace batchlas::ops
