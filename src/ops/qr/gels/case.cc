#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/gels.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  const Part factors = problem.enabled("out") ? Part::None : Part::All;
  std::vector<Operand> list{{"A", problem.dtype, m, problem.n, Part::All, factors, Structure::FullRank},
                            info_operand()};
  Operand b = right_hand_sides(problem);
  b.rows = std::max(m, problem.n);
  add_updated(list, problem, b);
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::gels, erased::gels_buffer_size, given["A"], given["B"],
      GelsOptions{.trans = problem.flag<Transpose>("trans"), .info = given.integers("info"), .out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const auto trans = problem.flag<Transpose>("trans");
  const AnyMatrix system = trans == Transpose::NoTrans ? before["A"] : before["A"].transposed();
  const auto top = [&](const AnyMatrix& x, int64_t rows) {
    return judged_columns(problem, x.block(0, 0, rows, x.cols));
  };
  return verify::least_squares(before["A"], top(before["B"], system.rows), top(after.result("B"), system.cols), trans);
}

double flops(const Problem& problem) {
  const auto small = static_cast<double>(std::min(problem.size("m"), problem.n));
  const auto large = static_cast<double>(std::max(problem.size("m"), problem.n));
  return small * (2 * small * (large - small / 3) + problem.size("nrhs") * (4 * large - small));
}

Case define() {
  return {.name = "gels",
          .parameters = {size("m", "n"), size("nrhs", "1"), flag("trans", "NTC"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "m=2n nrhs=3 out=1", "m=3 nrhs=2", "m=37 trans=C", "m=13 trans=T out=1", "m=3 trans=C out=1",
                       "m=0", "nrhs=0", "ragged=1 m=2n nrhs=2", "ragged=1 m=13 trans=C out=1"},
          .quick = {{3, 8, 16, 32, 96}, {"m=2n"}, {128}},
          .full = {{2, 3, 4, 8, 16, 32, 64, 128, 256}, {"", "m=2n", "m=8n", "m=2n nrhs=n"}, {16, 128, 1024}},
          .any_order = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
