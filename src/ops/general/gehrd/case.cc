#include "ops/general/geev/case.hh"

#include <algorithm>

#include "batchlas/ops/gehrd.hh"
#include "batchlas/verify_general.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  std::vector<Operand> list{result_operand("tau", problem.dtype, beside(problem.n))};
  add_updated(list, problem, general_operand(problem, Part::All));
  if (problem.enabled("q")) list.push_back(result_operand("q", problem.dtype, problem.n, problem.n));
  return list;
}

BoundCall bind(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::gehrd, erased::gehrd_buffer_size, given["A"], given["tau"],
                   GehrdOptions{given["out"], given["q"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::hessenberg_form(before["A"], after.result("A"), after["tau"], after["q"], sample_of(problem));
}

double flops(const Problem& problem) {
  return (problem.enabled("q") ? 14.0 : 10.0) / 3 * problem.n * problem.n * problem.n;
}

Case define() {
  return {.name = "gehrd",
          .parameters = {toggle("out"), toggle("q")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "out=1 q=1"},
          .quick = {{64, 256}, {""}, {16}},
          .full = {{64, 128, 256, 512, 1024}, {""}, {16}},
          .any_order = true,
          .borrows_kernels = true,
          .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
