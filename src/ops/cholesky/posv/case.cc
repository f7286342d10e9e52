#include "cases/case.hh"

#include "batchlas/ops/posv.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  const Part factor = problem.enabled("out") ? Part::None : part;
  std::vector<Operand> list{{"A", problem.dtype, problem.n, problem.n, part, factor, Structure::PositiveDefinite},
                            info_operand()};
  add_updated(list, problem, right_hand_sides(problem));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::posv, erased::posv_buffer_size, given["A"], given["B"],
      PosvOptions{.uplo = problem.flag<Uplo>("uplo"), .info = given.integers("info"), .out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const auto uplo = problem.flag<Uplo>("uplo");
  verify::Ratios ratios = verify::hermitian_solve(before["A"], judged_columns(problem, before["B"]),
                                                  judged_columns(problem, after.result("B")), uplo);
  if (problem.enabled("out")) return ratios;
  return verify::worst(std::move(ratios), verify::cholesky(before["A"], after["A"], uplo, sample_of(problem)));
}

double flops(const Problem& problem) { return (problem.n / 3.0 + 2.0 * problem.size("nrhs")) * problem.n * problem.n; }

Case define() {
  return {.name = "posv",
          .parameters = {size("nrhs", "1"), flag("uplo", "LU"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "uplo=U nrhs=3", "nrhs=2 out=1", "uplo=U out=1", "nrhs=n", "uplo=U nrhs=5 out=1", "nrhs=0",
                       "ragged=1 nrhs=3", "ragged=1 uplo=U out=1"},
          .quick = quick_tiered_grid({"", "nrhs=n"}),
          .full = full_tiered_grid({"", "nrhs=n", "uplo=U", "uplo=U nrhs=n"}),
          .any_order = true,
          .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
