// The checks and the family that ormtr, ormtr_sy2sb and ormbr share.
#pragma once

#include "ops/tridiagonal/ormtr/call.hh"
#include "select/op.hh"

namespace batchlas::ops {

inline Ormtr checked_square(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                            int64_t most, bool fewer, const auto& options) {
  arguments.lead("C", c);
  arguments.input("A", a, {a.rows, a.rows});
  Ormtr call{checked_sides(arguments, a.rows, c, options)};
  call.v = a;
  call.tau = arguments.input("tau", tau, {std::max<int64_t>(fewer ? std::min(tau.rows, most) : most, 0), 1});
  call.shift = a.rows - tau.rows;
  return call;
}

select::Op<Ormtr>::Definition shifted_op(std::string name);

}  // namespace batchlas::ops
