#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/geqrf.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  std::vector<Operand> list{{"tau", problem.dtype, std::min(m, problem.n), 1, Part::None, Part::All}};
  add_updated(list, problem, {"A", problem.dtype, m, problem.n, Part::All, Part::All});
  return list;
}

BoundCall bind(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::geqrf, erased::geqrf_buffer_size, given["A"], given["tau"], GeqrfOptions{given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::qr(before["A"], after.result("A"), after["tau"], sample_of(problem));
}

double flops(const Problem& problem) {
  const int64_t steps = std::min(problem.size("m"), problem.n);
  return 2 * (std::max(problem.size("m"), problem.n) - steps / 3.0) * steps * steps;
}

Case define() {
  return {.name = "geqrf",
          .parameters = {size("m", "n"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "out=1", "m=3", "m=17 out=1", "m=37", "m=1 out=1", "m=70", "m=0", "ragged=1",
                       "ragged=1 m=37 out=1"},
          .quick = quick_tiered_grid()
                       .with({"m=128", "m=256", "m=512"}, {16, 32, 64})
                       .with({"m=2048"}, {8, 16})
                       .with({"ragged=1 m=128"}, {16, 32, 64})
                       .with({"ragged=1"}, {32, 64, 96, 128}),
          .full = full_tiered_grid({"", "ragged=1"})
                      .with({"m=64", "m=128", "m=256", "m=512", "m=2048", "m=10000"}, {4, 8, 16, 32, 64, 128}),
          .any_order = true,
          .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
