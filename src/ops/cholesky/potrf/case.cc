#include "cases/case.hh"

#include "batchlas/ops/potrf.hh"
#include "batchlas/verify.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  const bool fill = problem.enabled("fill");
  std::vector list{info_operand()};
  add_updated(list, problem,
              {"A", problem.dtype, problem.n, problem.n, part, fill ? Part::All : part, Structure::PositiveDefinite,
               fill ? OnFailure::NaN : OnFailure::Unspecified});
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::potrf, erased::potrf_buffer_size, given["A"],
                   PotrfOptions{.uplo = problem.flag<Uplo>("uplo"),
                                .info = given.integers("info"),
                                .out = given["out"],
                                .fill = problem.enabled("fill")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::cholesky(before["A"], after.result("A"), problem.flag<Uplo>("uplo"), sample_of(problem));
}

const char* broken_promise(const Problem& problem, const Operands& after, int64_t item) {
  if (!problem.enabled("fill")) return nullptr;
  const AnyMatrix factor = after.result("A");
  const AnyMatrix lower = problem.flag<Uplo>("uplo") == Uplo::Lower ? factor : factor.transposed();
  for (int64_t j = 0; j < factor.cols; ++j) {
    for (int64_t i = 0; i < j; ++i) {
      if (verify::load(lower, i, j, item) != 0.0) return "the other triangle is not zero";
    }
  }
  return nullptr;
}

double flops(const Problem& problem) { return 1.0 / 3 * problem.n * problem.n * problem.n; }

Case define() {
  return {.name = "potrf",
          .parameters = {flag("uplo", "LU"), toggle("out"), toggle("fill"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "uplo=U", "out=1 fill=1", "uplo=U out=1", "uplo=U fill=1", "out=1", "uplo=U out=1 fill=1",
                       "ragged=1", "ragged=1 uplo=U out=1 fill=1"},
          .quick = quick_tiered_grid({"", "uplo=U"}).with({"ragged=1"}, {16, 32, 64, 96, 128}),
          .full = full_tiered_grid({"", "uplo=U", "ragged=1"}),
          .broken_promise = broken_promise,
          .any_order = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
