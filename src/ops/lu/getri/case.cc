#include "cases/case.hh"

#include "batchlas/ops/getri.hh"
#include "batchlas/verify.hh"
#include "ops/lu/getrs/case.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> getri_operands(const Problem& problem) {
  return {factors_operand(problem),
          given_pivots(problem.n),
          info_operand(),
          {"C", problem.dtype, problem.n, problem.n, Part::None, Part::All, Structure::General, OnFailure::NaN}};
}

BoundCall bind_getri(const Problem& problem, const Operands& given) {
  return bind_call(erased::getri, erased::getri_buffer_size, given["A"], given["C"], given.integers("pivots"),
                   GetriOptions{.info = given.integers("info"), .from_zero = problem.enabled("from_zero")});
}

verify::Ratios getri_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix rows = after["C"].transposed();
  std::vector<std::complex<double>> memory(rows.rows * rows.rows);
  AnyMatrix identity = AnyMatrix::packed(memory.data(), problem.dtype, rows.rows, rows.rows, rows.batch);
  identity.stride = 0;
  for (int64_t k = 0; k < rows.rows; ++k) verify::store(identity, k, k, 0, 1);
  return verify::lu_solve(before["A"], pivots_from_one(problem, before), judged_columns(problem, identity),
                          judged_columns(problem, rows), Transpose::Trans);
}

Case define() {
  return {.name = "getri",
          .parameters = {toggle("from_zero"), toggle("ragged")},
          .operands = getri_operands,
          .bind = bind_getri,
          .residuals = getri_residuals,
          .flops = [](const Problem& problem) { return 4.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "from_zero=1", "", "ragged=1"},
          .quick = quick_solve_grid({""}),
          .full = full_tiered_grid(),
          .any_order = true,
          .borrows_kernels = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
