#include "cases/case.hh"

#include "batchlas/ops/gesv.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const Part factors = problem.enabled("out") ? Part::None : Part::All;
  std::vector<Operand> list{{"A", problem.dtype, problem.n, problem.n, Part::All, factors, Structure::Nonsingular},
                            info_operand()};
  if (problem.enabled("pivots")) list.push_back(pivots_operand(problem.n));
  add_updated(list, problem, right_hand_sides(problem));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::gesv, erased::gesv_buffer_size, given["A"], given["B"], given.integers("pivots"),
      GesvOptions{.trans = problem.flag<Transpose>("trans"), .info = given.integers("info"), .out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  verify::Ratios ratios = verify::solve(before["A"], judged_columns(problem, before["B"]),
                                        judged_columns(problem, after.result("B")), problem.flag<Transpose>("trans"));
  if (problem.enabled("out") || !problem.enabled("pivots")) return ratios;
  return verify::worst(std::move(ratios),
                       verify::lu(before["A"], after["A"], after.integers("pivots"), sample_of(problem)));
}

double flops(const Problem& problem) { return 2 * (problem.n / 3.0 + problem.size("nrhs")) * problem.n * problem.n; }

Case define() {
  return {
      .name = "gesv",
      .parameters = {size("nrhs", "1"), flag("trans", "NTC"), toggle("pivots", true), toggle("out"), toggle("ragged")},
      .operands = operands,
      .bind = bind,
      .residuals = residuals,
      .flops = flops,
      .variants = {"", "trans=C nrhs=3", "nrhs=2 pivots=0 out=1", "trans=T out=1", "nrhs=n", "trans=T nrhs=2",
                   "trans=C nrhs=5 pivots=0 out=1", "pivots=0 out=1", "trans=C pivots=0", "nrhs=0", "ragged=1 nrhs=3",
                   "ragged=1 trans=C out=1"},
      .quick = quick_tiered_grid({"", "nrhs=n"}),
      .full = full_tiered_grid({"", "nrhs=n", "trans=T", "trans=T nrhs=n"}),
      .any_order = true,
      .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
