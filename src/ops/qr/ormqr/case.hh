// What the cases of ormqr and orgqr share.
#pragma once

#include <algorithm>

#include "cases/case.hh"

namespace batchlas::cases {

inline int64_t reflector_count(const Problem& problem) { return std::min(problem.size("k"), problem.n); }

inline Operand tau_operand(const Problem& problem) {
  return {"tau", problem.dtype, reflector_count(problem), 1, Part::All, Part::None, Structure::Weights};
}

}  // namespace batchlas::cases
