#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/getri.hh"
#include "batchlas/ops/getrs.hh"
#include "batchlas/ops/potrs.hh"
#include "batchlas/verify.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

Operand factors(const Problem& problem) {
  const Part part = problem.has("uplo") ? triangle(problem.flag<Uplo>("uplo")) : Part::All;
  return {"A", problem.dtype, problem.n, problem.n, part, Part::None, Structure::Factors};
}

std::vector<Operand> solve_operands(const Problem& problem) {
  std::vector list{factors(problem)};
  if (!problem.has("uplo")) list.push_back(given_pivots(problem.n));
  add_updated(list, problem, {"B", problem.dtype, problem.n, problem.size("nrhs"), Part::All, Part::All});
  return list;
}

double solve_flops(const Problem& problem) { return 2.0 * problem.n * problem.n * problem.size("nrhs"); }

/// Above 64 only the vendor competes.
TuningGrid quick_solve_grid(std::vector<std::string> variants) {
  return {{3, 4, 8, 12, 16, 24, 32, 33, 48, 64, 65, 80, 96, 128}, std::move(variants), {128}};
}

BoundCall bind_potrs(const Problem& problem, const Operands& given) {
  return bind_call(erased::potrs, erased::potrs_buffer_size, given["A"], given["B"],
                   PotrsOptions{problem.flag<Uplo>("uplo"), given["out"]});
}

verify::Ratios potrs_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::cholesky_solve(before["A"], judged_columns(problem, before["B"]),
                                judged_columns(problem, after.result("B")), problem.flag<Uplo>("uplo"));
}

Case define_potrs() {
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

BoundCall bind_getrs(const Problem& problem, const Operands& given) {
  return bind_call(erased::getrs, erased::getrs_buffer_size, given["A"], given["B"], given.integers("pivots"),
                   GetrsOptions{problem.flag<Transpose>("trans"), given["out"], problem.enabled("from_zero")});
}

verify::Ratios getrs_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::lu_solve(before["A"], pivots_from_one(problem, before), judged_columns(problem, before["B"]),
                          judged_columns(problem, after.result("B")), problem.flag<Transpose>("trans"));
}

Case define_getrs() {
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

std::vector<Operand> getri_operands(const Problem& problem) {
  return {factors(problem),
          given_pivots(problem.n),
          info_operand(),
          {"C", problem.dtype, problem.n, problem.n, Part::None, Part::All, Structure::General, OnFailure::NaN}};
}

BoundCall bind_getri(const Problem& problem, const Operands& given) {
  return bind_call(erased::getri, erased::getri_buffer_size, given["A"], given["C"], given.integers("pivots"),
                   GetriOptions{given.integers("info"), problem.enabled("from_zero")});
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

Case define_getri() {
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

const Registration potrs_registration(define_potrs);
const Registration getrs_registration(define_getrs);
const Registration getri_registration(define_getri);

}  // namespace
}  // namespace batchlas::cases
