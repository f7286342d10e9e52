#include "cases/case.hh"

#include "batchlas/ops/norm.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  return {{"A", problem.dtype, problem.size("m"), problem.n, Part::All},
          {"norms", real_type(problem.dtype), 1, 1, Part::None, Part::All}};
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::norm, erased::norm_buffer_size, given["A"], given["norms"],
                   NormOptions{problem.flag<Norm>("kind")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::norms(before["A"], after["norms"], problem.flag<Norm>("kind"));
}

double flops(const Problem& problem) { return 1.0 * problem.size("m") * problem.n; }

Case define() {
  return {.name = "norm",
          .parameters = {size("m", "n"), flag("kind", "FOIMS"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "kind=O", "kind=I m=19", "kind=M", "kind=S m=7", "kind=O m=300", "m=1", "m=0 kind=I",
                       "ragged=1", "ragged=1 kind=I m=37", "ragged=1 kind=O", "ragged=1 kind=S"},
          .quick = {{3, 8, 12, 16, 24, 32, 33, 48, 64, 65, 96, 128}, {"", "kind=I"}, {128}},
          .full = full_wide_grid({"", "kind=I"}),
          .any_order = true,
          .tiled = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
