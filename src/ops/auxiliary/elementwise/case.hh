// What the cases of elementwise, lascl and transpose share.
#pragma once

#include "cases/case.hh"

namespace batchlas::cases {

inline Operand whole_operand(const Problem& problem, const char* name, Part reads, Part writes = Part::None) {
  return {name, problem.dtype, problem.size("m"), problem.n, reads, writes};
}

/// What the three share. An op with a single route needs few cells in its table.
inline Case entrywise_case(Case op) {
  op.parameters.insert(op.parameters.end(), {size("m", "n"), toggle("ragged")});
  op.flops = [](const Problem& problem) { return 1.0 * problem.size("m") * problem.n; };
  if (op.quick.orders.empty()) op.quick = op.full = {{32}};
  op.any_order = op.tiled = op.borrows_kernels = true;
  return op;
}

}  // namespace batchlas::cases
