#include "cases/spectra.hh"

#include "batchlas/ops/sytrd.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t n = problem.n;
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  std::vector<Operand> list{result_operand("d", real_type(problem.dtype), n),
                            result_operand("e", real_type(problem.dtype), beside(n)),
                            {"tau", problem.dtype, beside(n), 1, Part::None, Part::All}};
  add_updated(list, problem, {"A", problem.dtype, n, n, part, part, Structure::Hermitian});
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::sytrd, erased::sytrd_buffer_size, given["A"], given["d"], given["e"], given["tau"],
                   SytrdOptions{.uplo = problem.flag<Uplo>("uplo"), .out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::tridiagonal_form(before["A"], after.result("A"), after["d"], after["e"], after["tau"],
                                  problem.flag<Uplo>("uplo"), sample_of(problem));
}

Case define() {
  return {.name = "sytrd",
          .parameters = {flag("uplo", "LU"), toggle("out")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 4.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "uplo=U out=1", "uplo=U", "out=1"},
          .quick = {{32, 96, 256}, {""}, {128}},
          .full = {{16, 32, 64, 96, 128, 256, 512, 1024}, {""}, {16, 128, 1024}},
          .any_order = true,
          .borrows_kernels = true,
          .level = 1};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
