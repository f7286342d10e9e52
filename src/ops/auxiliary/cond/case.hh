// What the cases of cond and det share.
#pragma once

#include "cases/case.hh"

namespace batchlas::cases {

inline Operand nonsingular_operand(const Problem& problem) {
  return {"A", problem.dtype, problem.n, problem.n, Part::All, Part::None, Structure::Nonsingular};
}

inline Operand number_operand(std::string name, DType type) {
  return {std::move(name), type, 1, 1, Part::None, Part::All};
}

}  // namespace batchlas::cases
