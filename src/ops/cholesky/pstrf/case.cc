#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/pstrf.hh"
#include "batchlas/verify_pivoted.hh"

namespace batchlas::cases {
namespace {

/// The operands of a ragged problem all have active sizes of their own, which an `out` of fewer columns may not have.
int64_t steps_of(const Problem& problem) {
  return problem.ragged() ? problem.n : std::min(problem.size("rank"), problem.n);
}

bool is_upper(const Problem& problem) { return problem.flag<Uplo>("uplo") == Uplo::Upper; }

std::vector<Operand> operands(const Problem& problem) {
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  const int64_t n = problem.n;
  const int64_t steps = steps_of(problem);
  std::vector<Operand> list{{"permutation", DType::I32, n, 1, Part::None, Part::All},
                            {"ranks", DType::I32, 1, 1, Part::None, Part::All},
                            info_operand()};
  add_updated(list, problem,
              {"A", problem.dtype, n, n, part, problem.enabled("permute") ? Part::All : part,
               Structure::PositiveDefinite, steps == n ? OnFailure::NaN : OnFailure::Unspecified});
  for (Operand& operand : list) {
    if (operand.name == "out") (is_upper(problem) ? operand.rows : operand.cols) = steps;
  }
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::pstrf, erased::pstrf_buffer_size, given["A"], given.integers("permutation"),
                   given.integers("ranks"),
                   PstrfOptions{.uplo = problem.flag<Uplo>("uplo"),
                                .max_rank = steps_of(problem),
                                .info = given.integers("info"),
                                .out = given["out"],
                                .permute = problem.enabled("permute")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix held = after.result("A");
  const int64_t n = before["A"].rows;
  const int64_t steps = std::min(steps_of(problem), n);
  return verify::pivoted_cholesky(
      before["A"], is_upper(problem) ? held.block(0, 0, steps, n) : held.block(0, 0, n, steps),
      after.integers("permutation"), after.integers("ranks"),
      {.uplo = problem.flag<Uplo>("uplo"), .permuted = problem.enabled("permute"), .sample = sample_of(problem)});
}

double flops(const Problem& problem) {
  const auto steps = static_cast<double>(steps_of(problem));
  return (problem.n - 2 * steps / 3) * steps * steps;
}

Case define() {
  return {
      .name = "pstrf",
      .parameters = {size("rank", "n"), flag("uplo", "LU"), toggle("out"), toggle("permute"), toggle("ragged")},
      .operands = operands,
      .bind = bind,
      .residuals = residuals,
      .flops = flops,
      .variants = {"", "uplo=U out=1 permute=1", "rank=3 out=1", "rank=37 uplo=U", "ragged=1 out=1",
                   "rank=0 permute=1"},
      .quick = TuningGrid{{4, 12, 24, 40, 64, 128, 176, 256, 384}, {""}, {16}}.with({"rank=8 out=1"}, {32, 64, 160}),
      .full = full_tiered_grid({"", "rank=8 out=1"}),
      .any_order = true,
      .level = 1};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
