#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/sytrd_sy2sb.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> dense_operands(const Problem& problem) {
  const int64_t n = problem.n;
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  std::vector<Operand> list{
      {"band", problem.dtype, bandwidth(problem) + 1, n, Part::None, Part::All},
      {"tau", problem.dtype, std::max<int64_t>(n - bandwidth(problem), 0), 1, Part::None, Part::All}};
  add_updated(list, problem, {"A", problem.dtype, n, n, part, part, Structure::Hermitian});
  return list;
}

BoundCall bind_dense(const Problem& problem, const Operands& given) {
  return bind_call(erased::sytrd_sy2sb, erased::sytrd_sy2sb_buffer_size, given["A"], given["band"], given["tau"],
                   SytrdSy2sbOptions{.uplo = problem.flag<Uplo>("uplo"), .out = given["out"]});
}

verify::Ratios dense_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::band_form(before["A"], after.result("A"), after["band"], after["tau"], problem.flag<Uplo>("uplo"),
                           sample_of(problem));
}

Case define() {
  return {.name = "sytrd_sy2sb",
          .parameters = {size("kd", "16"), flag("uplo", "LU"), toggle("out")},
          .operands = dense_operands,
          .bind = bind_dense,
          .residuals = dense_residuals,
          .flops = [](const Problem& problem) { return 4.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "kd=3 uplo=U out=1", "kd=2", "kd=7 uplo=U", "kd=33 out=1"},
          .any_order = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
