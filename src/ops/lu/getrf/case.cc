#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/getrf.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  std::vector list{pivots_operand(std::min(m, problem.n)), info_operand()};
  add_updated(list, problem,
              {"A", problem.dtype, m, problem.n, Part::All, Part::All, Structure::Nonsingular,
               problem.enabled("fill") ? OnFailure::NaN : OnFailure::Unspecified});
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::getrf, erased::getrf_buffer_size, given["A"], given.integers("pivots"),
                   GetrfOptions{.info = given.integers("info"),
                                .out = given["out"],
                                .fill = problem.enabled("fill"),
                                .from_zero = problem.enabled("from_zero")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::lu(before["A"], after.result("A"), pivots_from_one(problem, after), sample_of(problem));
}

double flops(const Problem& problem) {
  const int64_t m = problem.size("m");
  const int64_t steps = std::min(m, problem.n);
  return (std::max(m, problem.n) - steps / 3.0) * steps * steps;
}

Case define() {
  return {.name = "getrf",
          .parameters = {size("m", "n"), toggle("out"), toggle("fill"), toggle("from_zero"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "out=1", "m=3", "m=13 out=1", "m=37", "m=1 out=1", "m=64", "m=0", "out=1 fill=1 from_zero=1",
                       "m=13 fill=1", "m=37 from_zero=1", "ragged=1", "ragged=1 m=37 out=1 from_zero=1"},
          .quick = quick_tiered_grid()
                       .with({"m=128", "m=256", "m=512"}, {16, 32, 64})
                       .with({"m=2048"}, {8, 16})
                       .with({"ragged=1"}, {16, 32, 64, 96, 128})
                       .with({"ragged=1 m=128"}, {16, 32, 64}),
          .full = full_tiered_grid({"", "ragged=1"})
                      .with({"m=96", "m=128", "m=256", "m=512", "m=1024", "m=2048"}, {8, 16, 32, 64, 128}),
          .any_order = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
