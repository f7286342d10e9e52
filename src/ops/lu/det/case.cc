#include "cases/case.hh"

#include "batchlas/ops/det.hh"
#include "batchlas/verify.hh"
#include "ops/auxiliary/cond/case.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> det_operands(const Problem& problem) {
  std::vector list{nonsingular_operand(problem), number_operand("dets", problem.dtype)};
  if (problem.enabled("logs")) list.push_back(number_operand("logs", real_type(problem.dtype)));
  return list;
}

BoundCall bind_det(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::det, erased::det_buffer_size, given["A"], given["dets"], DetOptions{given["logs"]});
}

verify::Ratios det_residuals(const Problem& /*problem*/, const Operands& before, const Operands& after) {
  return verify::determinants(before["A"], after["dets"], after["logs"]);
}

Case define() {
  return {.name = "det",
          .parameters = {toggle("logs", true), toggle("ragged")},
          .operands = det_operands,
          .bind = bind_det,
          .residuals = det_residuals,
          .flops = [](const Problem& problem) { return 2.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "logs=0", "ragged=1", "ragged=1 logs=0"},
          .any_order = true,
          .borrows_kernels = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
