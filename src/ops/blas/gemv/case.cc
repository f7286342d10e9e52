#include "cases/case.hh"

#include "batchlas/ops/gemv.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  std::vector<Operand> list{factor(problem, "A", "transA", m, problem.n),
                            {"x", problem.dtype, problem.n, 1, factor_part(problem)}};
  add_updated(list, problem, {"y", problem.dtype, m, 1, added_part(problem), Part::All});
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::gemv, erased::gemv_buffer_size, given["A"], given["x"], given["y"],
                   GemvOptions{.alpha = problem.number("alpha"),
                               .beta = problem.number("beta"),
                               .transA = problem.flag<Transpose>("transA"),
                               .out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::product(before["A"], before["x"], before["y"], after.result("y"),
                         {.alpha = problem.number("alpha"),
                          .beta = problem.number("beta"),
                          .transA = problem.flag<Transpose>("transA"),
                          .sample = sample_of(problem)});
}

double flops(const Problem& problem) { return 2.0 * problem.size("m") * problem.n; }

Case define() {
  return {.name = "gemv",
          .parameters = {size("m", "n"), flag("transA", "NTC"), number("alpha", "1"), number("beta", "0"),
                         toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "transA=C alpha=-0.75+0.5i beta=1.25-2i", "transA=T beta=1 out=1", "m=19 alpha=2 out=1",
                       "m=1 transA=C", "m=300 beta=-1", "alpha=0 beta=-3+1i", "ragged=1",
                       "ragged=1 transA=C m=37 beta=2", "m=0"},
          .quick = quick_wide_grid({"", "transA=T"}),
          .full = full_wide_grid({"", "transA=T", "m=8", "m=8 transA=T"}),
          .any_order = true,
          .tiled = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
