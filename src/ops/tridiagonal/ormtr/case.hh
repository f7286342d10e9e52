// What the cases of ormtr, ormtr_sy2sb, ormtr_sb2st and ormbr share.
#pragma once

#include <algorithm>

#include "batchlas/ops/ormbr.hh"
#include "batchlas/verify.hh"
#include "cases/spectra.hh"

namespace batchlas::cases {

/// Of a factor of order `order` in an "A" of `rows` x n: "A", "tau" if there are `weights`, and "C".
inline std::vector<Operand> reflection_operands(const Problem& problem, int64_t rows, Part part, int64_t order,
                                                int64_t weights = -1) {
  std::vector<Operand> list{{"A", problem.dtype, rows, problem.n, part, Part::None, Structure::ShortReflectors}};
  if (weights >= 0) list.push_back({"tau", problem.dtype, weights, 1, Part::All, Part::None, Structure::Weights});
  Operand c{"C", problem.dtype, order, problem.size("nrhs"), Part::All, Part::All};
  if (problem.flag<Side>("side") == Side::Right) std::swap(c.rows, c.cols);
  add_updated(list, problem, c);
  return list;
}

inline std::vector<Operand> hermitian_operands(const Problem& problem, int64_t kd) {
  return reflection_operands(problem, problem.n, triangle(problem.flag<Uplo>("uplo"), Diag::Unit), problem.n,
                             std::max<int64_t>(problem.n - kd, 0));
}

template <class Options>
Options hermitian_options(const Problem& problem, const Operands& given) {
  return {problem.flag<Side>("side"), problem.flag<Uplo>("uplo"), problem.flag<Transpose>("trans"), given["out"]};
}

template <verify::Factor::Kind Kind>
verify::Ratios reflection_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  verify::Factor factor{Kind};
  if (problem.has("uplo")) factor.uplo = problem.flag<Uplo>("uplo");
  if (problem.has("kd")) factor.kd = bandwidth(problem);
  if (problem.has("vect") && problem.flag<Vect>("vect") == Vect::P) factor.kind = verify::Factor::BidiagonalP;
  return verify::reflection(before["A"], before["tau"], before["C"], after.result("C"),
                            {problem.flag<Side>("side"), problem.flag<Transpose>("trans"), sample_of(problem), factor});
}

/// Each of `own` settings goes with another side and transpose.
inline Case reflection_case(std::string name, std::vector<Parameter> parameters,
                            const std::array<std::string, 5>& own) {
  parameters.insert(parameters.end(), {size("nrhs", "n"), flag("side", "LR"), flag("trans", "NTC"), toggle("out")});
  return {.name = std::move(name),
          .parameters = std::move(parameters),
          .flops = [](const Problem& problem) { return 2.0 * problem.size("nrhs") * problem.n * problem.n; },
          .variants = {"", own[0] + " trans=C nrhs=3 out=1", own[1] + " side=R", own[2] + " trans=T nrhs=2",
                       own[3] + " side=R trans=C nrhs=19 out=1", own[4] + " side=R trans=T nrhs=5"},
          .any_order = true,
          .borrows_kernels = true};
}

}  // namespace batchlas::cases
