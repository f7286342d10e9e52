#include "cases/case.hh"

#include "batchlas/ops/solve_block_tridiagonal.hh"
#include "batchlas/verify_banded.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

/// The order is that of a block, and "A" has the diagonal ones.
std::vector<Operand> operands(const Problem& problem) {
  const int64_t rows = problem.n * problem.size("length");
  std::vector<Operand> list{{"A", problem.dtype, problem.n, rows, Part::All, Part::None, Structure::Derived},
                            {"e", problem.dtype, problem.n, std::max<int64_t>(rows - problem.n, 0), Part::All},
                            info_operand()};
  Operand b = right_hand_sides(problem);
  b.rows = rows;
  add_updated(list, problem, b);
  return list;
}

/// The diagonal dominates any entries of the usual size. What must not be read is NaN.
void derive(const Problem& problem, const Operands& item) {
  const AnyMatrix d = item["A"];
  const bool lower = problem.flag<Uplo>("uplo") == Uplo::Lower;
  for (int64_t j = 0; j < d.cols; ++j) {
    const int64_t own = j % d.rows;
    for (int64_t i = lower ? 0 : own + 1; i < (lower ? own : d.rows); ++i) verify::store(d, i, j, 0, {NAN, NAN});
    verify::store(d, own, j, 0, {verify::load(d, own, j, 0).real() + 4.5 * static_cast<double>(d.rows), NAN});
  }
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::solve_block_tridiagonal, erased::solve_block_tridiagonal_buffer_size, given["A"], given["e"],
                   given["B"],
                   SolveBlockTridiagonalOptions{problem.flag<Uplo>("uplo"), given.integers("info"), given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::block_tridiagonal_solve(before["A"], before["e"], judged_columns(problem, before["B"]),
                                         judged_columns(problem, after.result("B")), problem.flag<Uplo>("uplo"));
}

double flops(const Problem& problem) {
  const auto m = static_cast<double>(problem.n);
  return static_cast<double>(problem.size("length")) * m * m * (7 * m / 3 + 6.0 * problem.size("nrhs"));
}

Case define() {
  return {.name = "solve_block_tridiagonal",
          .parameters = {size("length", "3"), size("nrhs", "1"), flag("uplo", "LU"), toggle("out")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "length=6 uplo=U out=1", "length=2 nrhs=3", "length=1 uplo=U nrhs=2 out=1"},
          .quick = {{4, 16, 32, 64}, {"length=8", "length=128"}, {1}},
          .full = TuningGrid{{2, 4, 8, 16, 32, 33, 64, 128}, {"length=8", "length=64", "length=512"}, {1, 128}}.with(
              {"length=4096"}, {2, 4, 8, 16}, 16),
          .derive = derive,
          .borrows_kernels = true,
          .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
