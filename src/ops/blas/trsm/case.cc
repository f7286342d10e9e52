#include "cases/case.hh"

#include "batchlas/ops/trsm.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const Part part = factor_part(problem, triangle(problem.flag<Uplo>("uplo"), problem.flag<Diag>("diag")));
  std::vector<Operand> list{{"A", problem.dtype, problem.n, problem.n, part, Part::None, Structure::Triangular}};
  Operand b{"B", problem.dtype, problem.n, problem.size("nrhs"), factor_part(problem), Part::All};
  if (problem.flag<Side>("side") == Side::Right) std::swap(b.rows, b.cols);
  add_updated(list, problem, b);
  return list;
}

template <class Options>
Options options_of(const Problem& problem, const auto& last) {
  return {problem.number("alpha"),          problem.flag<Side>("side"), problem.flag<Uplo>("uplo"),
          problem.flag<Transpose>("trans"), problem.flag<Diag>("diag"), last};
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::trsm, erased::trsm_buffer_size, given["A"], given["B"],
                   options_of<TrsmOptions>(problem, given["out"]));
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::triangular_solve(before["A"], before["B"], after.result("B"),
                                  options_of<verify::TriangularOptions>(problem, sample_of(problem)));
}

double flops(const Problem& problem) { return 1.0 * problem.n * problem.n * problem.size("nrhs"); }

Case define() {
  return {.name = "trsm",
          .parameters = {size("nrhs", "n"), flag("side", "LR"), flag("uplo", "LU"), flag("trans", "NTC"),
                         flag("diag", "NU"), number("alpha", "1"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "uplo=U alpha=-0.75+0.5i", "side=R trans=C out=1", "side=R uplo=U diag=U nrhs=19",
                       "trans=C diag=U nrhs=1", "uplo=U trans=C nrhs=37 out=1 alpha=2", "side=R uplo=U trans=T",
                       "side=R nrhs=2", "trans=T", "alpha=0 out=1", "ragged=1 alpha=3",
                       "ragged=1 uplo=U side=R trans=C nrhs=45", "ragged=1 uplo=U out=1 nrhs=5"},
          .quick = quick_wide_grid({"", "nrhs=1", "side=R trans=T"}),
          .full = full_wide_grid(
              {"", "nrhs=1", "nrhs=8", "nrhs=8n", "side=R trans=T", "side=R trans=T nrhs=8n", "ragged=1"}),
          .any_order = true,
          .tiled = true,
          .level = 1};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
