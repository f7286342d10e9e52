#include "cases/case.hh"

#include "batchlas/ops/potri.hh"
#include "batchlas/verify.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  std::vector list{info_operand()};
  add_updated(list, problem,
              {"A", problem.dtype, problem.n, problem.n, part, problem.enabled("fill") ? Part::All : part,
               Structure::Factors, OnFailure::NaN});
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::potri, erased::potri_buffer_size, given["A"],
                   PotriOptions{.uplo = problem.flag<Uplo>("uplo"),
                                .info = given.integers("info"),
                                .out = given["out"],
                                .fill = problem.enabled("fill")});
}

/// The whole inverse is judged as the solution for an identity.
verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const auto uplo = problem.flag<Uplo>("uplo");
  const AnyMatrix found = after.result("A");
  const int64_t n = found.rows;
  std::vector<std::complex<double>> memory(2 * n * n);
  const auto identity = AnyMatrix::packed(memory.data(), problem.dtype, n, n, 1);
  const auto whole = AnyMatrix::packed(memory.data() + n * n, problem.dtype, n, n, 1);
  verify::Ratios ratios;
  for (int64_t item = 0; item < found.batch; ++item) {
    for (int64_t j = 0; j < n; ++j) {
      verify::store(identity, j, j, 0, 1);
      for (int64_t i = 0; i < n; ++i) {
        const bool held = problem.enabled("fill") || (uplo == Uplo::Lower ? i >= j : i <= j);
        verify::store(whole, i, j, 0, held ? verify::load(found, i, j, item) : conj(verify::load(found, j, i, item)));
      }
    }
    ratios.push_back(verify::cholesky_solve(before["A"].items(item, 1), judged_columns(problem, identity),
                                            judged_columns(problem, whole), uplo)
                         .front());
  }
  return ratios;
}

Case define() {
  return {.name = "potri",
          .parameters = {flag("uplo", "LU"), toggle("out"), toggle("fill"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 2.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "uplo=U out=1 fill=1", "fill=1", "uplo=U", "ragged=1", "ragged=1 uplo=U out=1 fill=1"},
          .quick = {{4, 16, 32, 48, 64, 96}, {""}, {128}},
          .full = full_tiered_grid(),
          .any_order = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
