#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/cond.hh"
#include "batchlas/ops/det.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

Operand matrix(const Problem& problem) {
  return {"A", problem.dtype, problem.n, problem.n, Part::All, Part::None, Structure::Nonsingular};
}

Operand scalars(std::string name, DType type) { return {std::move(name), type, 1, 1, Part::None, Part::All}; }

std::vector<Operand> cond_operands(const Problem& problem) {
  return {matrix(problem), scalars("conditions", real_type(problem.dtype))};
}

BoundCall bind_cond(const Problem& problem, const Operands& given) {
  return bind_call(erased::cond, erased::cond_buffer_size, given["A"], given["conditions"],
                   CondOptions{problem.flag<Norm>("kind")});
}

verify::Ratios cond_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::condition_numbers(before["A"], after["conditions"], problem.flag<Norm>("kind"));
}

Case define_cond() {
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

std::vector<Operand> det_operands(const Problem& problem) {
  std::vector list{matrix(problem), scalars("dets", problem.dtype)};
  if (problem.enabled("logs")) list.push_back(scalars("logs", real_type(problem.dtype)));
  return list;
}

BoundCall bind_det(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::det, erased::det_buffer_size, given["A"], given["dets"], DetOptions{given["logs"]});
}

verify::Ratios det_residuals(const Problem& /*problem*/, const Operands& before, const Operands& after) {
  return verify::determinants(before["A"], after["dets"], after["logs"]);
}

Case define_det() {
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

const Registration cond_registration(define_cond);
const Registration det_registration(define_det);

}  // namespace
}  // namespace batchlas::cases
