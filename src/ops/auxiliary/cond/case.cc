#include "cases/case.hh"

#include "batchlas/ops/cond.hh"
#include "batchlas/verify.hh"
#include "ops/auxiliary/cond/case.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> cond_operands(const Problem& problem) {
  return {nonsingular_operand(problem), number_operand("conditions", real_type(problem.dtype))};
}

BoundCall bind_cond(const Problem& problem, const Operands& given) {
  return bind_call(erased::cond, erased::cond_buffer_size, given["A"], given["conditions"],
                   CondOptions{problem.flag<Norm>("kind")});
}

verify::Ratios cond_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::condition_numbers(before["A"], after["conditions"], problem.flag<Norm>("kind"));
}

Case define() {
  return {.name = "cond",
          .parameters = {flag("kind", "OIFS"), toggle("ragged")},
          .operands = cond_operands,
          .bind = bind_cond,
          .residuals = cond_residuals,
          .flops = [](const Problem& problem) { return 2.0 * problem.n * problem.n * problem.n; },
          .variants = {"", "kind=I", "kind=F", "ragged=1 kind=I", "kind=S", "ragged=1 kind=S"},
          .any_order = true,
          .borrows_kernels = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
