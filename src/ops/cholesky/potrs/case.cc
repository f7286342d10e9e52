#include "cases/case.hh"

#include "batchlas/ops/potrs.hh"
#include "batchlas/verify.hh"
#include "ops/lu/getrs/case.hh"

namespace batchlas::cases {
namespace {

BoundCall bind_potrs(const Problem& problem, const Operands& given) {
  return bind_call(erased::potrs, erased::potrs_buffer_size, given["A"], given["B"],
                   PotrsOptions{.uplo = problem.flag<Uplo>("uplo"), .out = given["out"]});
}

verify::Ratios potrs_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::cholesky_solve(before["A"], judged_columns(problem, before["B"]),
                                judged_columns(problem, after.result("B")), problem.flag<Uplo>("uplo"));
}

Case define() {
  return {.name = "potrs",
          .parameters = {size("nrhs", "n"), flag("uplo", "LU"), toggle("out"), toggle("ragged")},
          .operands = solve_operands,
          .bind = bind_potrs,
          .residuals = potrs_residuals,
          .flops = solve_flops,
          .variants = {"", "uplo=U nrhs=3", "nrhs=1 out=1", "uplo=U out=1", "ragged=1 nrhs=5", "ragged=1 uplo=U out=1"},
          .quick = quick_solve_grid({"", "nrhs=1"}),
          .full = full_tiered_grid({"", "nrhs=1", "nrhs=8"}),
          .any_order = true,
          .borrows_kernels = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
