#include "cases/case.hh"

#include "batchlas/ops/getrs.hh"
#include "batchlas/verify.hh"
#include "ops/lu/getrs/case.hh"

namespace batchlas::cases {
namespace {

BoundCall bind_getrs(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::getrs, erased::getrs_buffer_size, given["A"], given["B"], given.integers("pivots"),
      GetrsOptions{
          .trans = problem.flag<Transpose>("trans"), .out = given["out"], .from_zero = problem.enabled("from_zero")});
}

verify::Ratios getrs_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::lu_solve(before["A"], pivots_from_one(problem, before), judged_columns(problem, before["B"]),
                          judged_columns(problem, after.result("B")), problem.flag<Transpose>("trans"));
}

Case define() {
  return {.name = "getrs",
          .parameters = {size("nrhs", "n"), flag("trans", "NTC"), toggle("out"), toggle("from_zero"), toggle("ragged")},
          .operands = solve_operands,
          .bind = bind_getrs,
          .residuals = getrs_residuals,
          .flops = solve_flops,
          .variants = {"", "trans=C nrhs=3", "nrhs=1 out=1 from_zero=1", "trans=T out=1", "ragged=1 nrhs=5",
                       "ragged=1 trans=C out=1 from_zero=1"},
          .quick = quick_solve_grid({"", "nrhs=1"}),
          .full = full_tiered_grid({"", "nrhs=1", "nrhs=8"}),
          .any_order = true,
          .borrows_kernels = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
