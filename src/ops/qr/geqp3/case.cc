#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/geqp3.hh"
#include "batchlas/verify_pivoted.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  std::vector<Operand> list{{"tau", problem.dtype, std::min(m, problem.n), 1, Part::None, Part::All},
                            {"permutation", DType::I32, problem.n, 1, Part::None, Part::All}};
  add_updated(list, problem, {"A", problem.dtype, m, problem.n, Part::All, Part::All});
  return list;
}

BoundCall bind(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::geqp3, erased::geqp3_buffer_size, given["A"], given["tau"], given.integers("permutation"),
                   Geqp3Options{.out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::pivoted_qr(before["A"], after.result("A"), after["tau"], after.integers("permutation"),
                            sample_of(problem));
}

Case define() {
  return {.name = "geqp3",
          .parameters = {size("m", "n"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return find("geqrf").flops(problem); },
          .variants = {"", "m=17 out=1", "m=70", "m=3 out=1", "m=0", "ragged=1 m=37 out=1"},
          .quick = TuningGrid{{4, 12, 24, 40, 64, 128, 176, 256}, {""}, {4}}.with({"m=2048"}, {8, 64}),
          .full = full_tiered_grid().with({"m=256", "m=2048", "m=10000"}, {4, 16, 64, 128}),
          .any_order = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
