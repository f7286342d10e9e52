// What the cases of getrs, getri and potrs share.
#pragma once

#include "cases/case.hh"

namespace batchlas::cases {

inline Operand factors_operand(const Problem& problem) {
  const Part part = problem.has("uplo") ? triangle(problem.flag<Uplo>("uplo")) : Part::All;
  return {"A", problem.dtype, problem.n, problem.n, part, Part::None, Structure::Factors};
}

inline std::vector<Operand> solve_operands(const Problem& problem) {
  std::vector list{factors_operand(problem)};
  if (!problem.has("uplo")) list.push_back(given_pivots(problem.n));
  add_updated(list, problem, {"B", problem.dtype, problem.n, problem.size("nrhs"), Part::All, Part::All});
  return list;
}

inline double solve_flops(const Problem& problem) { return 2.0 * problem.n * problem.n * problem.size("nrhs"); }

/// Above 64 only the vendor competes.
inline TuningGrid quick_solve_grid(std::vector<std::string> variants) {
  return {{3, 4, 8, 12, 16, 24, 32, 33, 48, 64, 65, 80, 96, 128}, std::move(variants), {128}};
}

}  // namespace batchlas::cases
